# shellcheck shell=bash
# Three mac80211_hwsim radios in a chain, a - b - c, each named wlan0. This machine
# is a, and runs the unit. The other two are namespaces with plain daemons.

# on NODE COMMAND...
on() {
	if [[ $1 == a ]]; then "${@:2}"; else MANETD_SOCKET=/run/$1/socket ip netns exec "$@"; fi
}

# from_manual HEADING prints the first block of code under a heading of the installed radio.md.
from_manual() {
	awk -v heading="## $1" '$0 == heading { found = 1 } found && /^```/ { if (inside++) exit; next } inside' /usr/share/doc/manetd/docs/radio.md
}

add_radios() {
	modprobe mac80211_hwsim radios=3 && udevadm settle || return
	local nodes=(a b c) groups=(1 3 2) i # radios hear each other if their groups share a bit
	for i in 0 1 2; do
		echo "${groups[i]}" >"/sys/kernel/debug/ieee80211/phy$i/hwsim/group" || return
		((i > 0)) || continue
		ip netns add "${nodes[i]}" &&
			iw phy "phy$i" set netns name "${nodes[i]}" &&
			ip -n "${nodes[i]}" link set "wlan$i" name wlan0 || return
	done
}

# join_radios HEADING sets up all three as the manual says: a through its unit.
join_radios() {
	from_manual "$1" >/etc/manetd/radio.sh
	from_manual "At every boot" >/etc/systemd/system/mesh-radio.service
	[[ -s /etc/manetd/radio.sh ]] &&
		systemctl daemon-reload && systemctl enable mesh-radio && systemctl restart mesh-radio &&
		on b sh -e /etc/manetd/radio.sh && on c sh -e /etc/manetd/radio.sh
}

start_peer() {
	systemd-run --collect --unit "peer-$1" --property Type=notify --property "NetworkNamespacePath=/run/netns/$1" \
		manetd run --config /etc/manetd/manetd.toml --name "$1" --key-file "/run/$1.key" --socket "/run/$1/socket" --state-dir "/run/$1"
}

neighbours() { manetd neighbors | awk 'NR > 1 { print $1 }'; }

check_two_hops() {
	check "$1: a pings c over two hops" soon says hops=2 manetd ping c -c 1
	check "$1: a's only neighbour is b" soon says '^b$' neighbours
	check "$1: c takes a lock" soon on c manetd lock door --timeout 20s -- true
	on c manetd subscribe news >/tmp/news 2>&1 &
	check "$1: c hears a's broadcast" soon sh -c 'manetd publish news hello && grep hello /tmp/news'
	pkill --parent $! # the subscriber, under its subshell
	check "$1: doctor finds nothing wrong" soon manetd doctor
}

# check_doctor CODE WRONG RIGHT WORD... tries a setting of a's radio, and then its remedy.
check_doctor() {
	iw dev wlan0 set "${@:4}" "$2"
	check "doctor reports $1 after ${*:4} $2" says "\"$1\"" manetd doctor --json
	check "and exits with a failure" not manetd doctor
	iw dev wlan0 set "${@:4}" "$3"
	check "and is content after $3" soon manetd doctor
}
