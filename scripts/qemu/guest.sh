#!/bin/bash
# Runs inside the machine that run.sh boots, and nowhere else: it installs and purges manetd.
set -uo pipefail
[[ $0 == /opt/check/guest.sh ]] || { echo "start this with scripts/qemu/run.sh" >&2; exit 1; }
cd /opt/check || exit
failures=0

# check WHAT COMMAND... shows the command's output only if it fails.
check() {
	if "${@:2}" >/tmp/output 2>&1; then
		echo "ok     $1"
	else
		echo "FAILED $1"
		tail -n 20 /tmp/output | sed 's/^/       /'
		failures=$((failures + 1))
	fi
}

# soon COMMAND... tries it for up to a minute.
soon() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.5
	done
}

not() { ! "$@"; }

# says PATTERN COMMAND... looks at the command's output, and not at its status.
says() {
	local output
	output=$("${@:2}" 2>&1)
	echo "$output"
	[[ $output =~ $1 ]]
}

# shellcheck source=radios.sh
source ./radios.sh
# shellcheck source=service.sh
source ./service.sh

check "the package installs" apt-get install -y ./manetd_*_amd64.deb
echo "$(manetd version) on Linux $(uname -r), $(systemctl --version | head -n 1)"
for part; do
	echo "== $part"
	case $part in
	service) check_service ;;
	netem) /usr/share/manetd/netns/selfcheck.sh || failures=$((failures + 1)) ;;
	demo) setpriv --reuid=nobody --regid=nogroup --clear-groups manetd demo || failures=$((failures + 1)) ;;
	esac
done
((failures == 0)) || journalctl --unit manetd --unit mesh-radio --lines 40 --no-pager
echo "== purge"
check "the package is purged" apt-get purge -y manetd
check "nothing of it is left" says '^$' find /etc /var/lib /usr/share /usr/bin /lib/systemd -iname '*manetd*'
((failures == 0)) && echo "every check under qemu passed"
