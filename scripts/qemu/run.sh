#!/bin/bash
# Usage: scripts/qemu/run.sh [service] [netem] [demo]
# Boots Debian's kernel and systemd under qemu, installs the amd64 package from
# dist/, and runs the named checks (default: all) there. The machine has no network.
# It needs root, mmdebstrap, e2fsprogs and qemu-system-x86. MIRROR names Debian's
# mirror, or a file of apt sources.
set -euo pipefail
cd "$(dirname "$0")/../.."

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

(($# > 0)) || set -- service netem demo
for part; do
	[[ $part =~ ^(service|netem|demo)$ ]] || die "no checks are named '$part': name service, netem or demo"
done
((EUID == 0)) || die "making the machine's disk needs root"
debs=(dist/manetd_*_amd64.deb)
[[ -f ${debs[0]} ]] || die "dist/ has no package: run scripts/package.sh amd64"

root=${XDG_CACHE_HOME:-$HOME/.cache}/manetd-qemu/root
if [[ ! -d $root ]]; then
	rm -rf --one-file-system "$root.new"
	mkdir -p "$root.new"
	mmdebstrap --variant=apt --include=systemd-sysv,udev,dbus,linux-image-amd64,iproute2,iw,kmod,procps,iputils-ping,mawk \
		bookworm "$root.new" ${MIRROR:+"$MIRROR"}
	mv "$root.new" "$root"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -d "$root/opt/check"
install scripts/qemu/*.sh "$root/opt/check"
install -m 644 "${debs[0]}" "$root/opt/check/manetd_0_amd64.deb"
echo a >"$root/etc/hostname"
cat >"$root/etc/systemd/system/check.service" <<END
[Unit]
After=multi-user.target
[Service]
ExecStart=/opt/check/guest.sh $*
ExecStopPost=/sbin/poweroff -f
StandardOutput=file:/dev/ttyS1
END
mke2fs -q -t ext4 -d "$root" "$work/disk.img" 2G >/dev/null

timeout --foreground 30m qemu-system-x86_64 -accel tcg -m 1536 -display none -monitor none -nic none -no-reboot \
	-serial "file:$work/console" -serial stdio \
	-kernel "$root/vmlinuz" -initrd "$root/initrd.img" -drive "file=$work/disk.img,format=raw,if=virtio,cache=unsafe" \
	-append "root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=check.service systemd.mask=getty.target" </dev/null |
	stdbuf -oL tr -d '\r' | tee "$work/output" || true
grep -qx 'every check under qemu passed' "$work/output" || die "failed. The console ends:"$'\n'"$(tail -n 10 "$work/console")"
