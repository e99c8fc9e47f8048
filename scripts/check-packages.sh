#!/bin/bash
# Usage: scripts/check-packages.sh
# Tries, outside the checkout, what scripts/package.sh left in dist/ and a build from
# a fresh clone. It installs nothing. It needs an amd64 host and qemu-user-static.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for arch in amd64 arm64 armhf; do
	dpkg-deb --extract "$checkout"/dist/manetd_*_$arch.deb $arch || die "run scripts/package.sh first"
done

echo "== the demo, from the package"
amd64/usr/bin/manetd demo

echo "== the demo, from a clone"
git clone --quiet "file://$checkout" clone
(cd clone && CGO_ENABLED=0 GOBIN=$work/bin go install -trimpath ./cmd/manetd)
rm -rf clone
bin/manetd demo

echo "== one simulation on each architecture"
declare -A emulator=([amd64]=env [arm64]=qemu-aarch64-static [armhf]=qemu-arm-static)
for scenario in moving mixed-faults time; do
	for arch in amd64 arm64 armhf; do
		"${emulator[$arch]}" $arch/usr/bin/manetd sim run "$arch/usr/share/manetd/scenarios/$scenario.toml" --duration 30s --json >$arch.json
		cmp -s amd64.json $arch.json || die "$scenario differs on $arch:"$'\n'"$(diff <(tr , '\n' <amd64.json) <(tr , '\n' <$arch.json))"
	done
	echo "$scenario: the same $(wc -c <amd64.json) bytes of report on amd64, arm64 and armv7"
done
