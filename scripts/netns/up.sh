#!/bin/bash
# Usage: up.sh N | up.sh HOST...
# Makes hosts n1 to nN, or the named ones, each with a daemon and no links yet.
# VOTERS=a,b,c names the voters (default: the first three hosts), and
# MANETD_FLAGS adds flags to every daemon.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
(($# > 0)) || usage
if [[ $# == 1 && $1 =~ ^[1-9][0-9]?$ ]]; then
	mapfile -t names < <(seq -f 'n%g' "$1")
	set -- "${names[@]}"
fi
(($# >= 2 && $# < 100)) || die "give 2 to 99 hosts"
for host; do
	[[ $host =~ ^[A-Za-z0-9_][A-Za-z0-9_.:-]*$ ]] || die "'$host' is not a name: use letters, digits and _ . : -"
	[[ ! -e /run/netns/$MESH.$host ]] || die "the namespace $MESH.$host exists: run $HERE/down.sh, or set MESH to another name"
done
[[ -z $(printf '%s\n' "$@" | sort | uniq -d) ]] || die "a host is named twice"
[[ ! -e $DIR && ! -e /run/netns/$HUB ]] || die "$MESH is up already: run $HERE/down.sh, or set MESH to another name"
binary=$(command -v "$MANETD") || die "cannot find $MANETD: put it on PATH, or set MANETD to its path"
unshare --net tc qdisc add dev lo root netem 2>/dev/null ||
	die "this kernel has no netem (the module sch_netem): install it, or use 'manetd lab', which needs none"

mkdir -p "$DIR/bin"
chmod 700 "$DIR"
trap '"$HERE/down.sh"' EXIT # until all is up
printf '%s\n' "$@" >"$DIR/hosts"
ln -s "$(realpath "$binary")" "$DIR/bin/manetd"
(umask 077 && "$MANETD" keygen >"$DIR/mesh.key")
load

mac() { printf '02:00:00:4c:00:%02x' "$1"; }

ip netns add "$HUB"
ip netns exec "$HUB" sh -c 'echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6'
add_bridge air
for host; do
	n=${NUMBER[$host]}
	ip netns add "$MESH.$host"
	ip netns exec "$MESH.$host" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
	ip -n "$MESH.$host" -batch - <<-END
		link add name wlan0 address $(mac "$n") type veth peer name p$n netns $HUB
		address add 10.76.0.$n/16 dev wlan0
		link set dev lo up
		link set dev wlan0 up
	END
	{
		# HTB only sorts here. Class 999 takes the frames of unknown senders.
		echo "qdisc add dev p$n root handle 1: htb default 999"
		for from in $(seq "$#") 999; do
			echo "class add dev p$n parent 1: classid 1:$from htb rate 10gbit burst 1mb cburst 1mb quantum 1514"
		done
		echo "qdisc add dev p$n parent 1:999 netem loss 100%"
		for from in $(seq "$#"); do
			echo "filter add dev p$n parent 1: protocol all prio 1 u32 match ether src $(mac "$from") flowid 1:$from"
		done
	} | apply
done
cut_all | apply

voters=${VOTERS:-$(IFS=, && echo "${*:1:3}")}
read -ra flags <<<"${MANETD_FLAGS:-}"
for host; do
	ip -n "$HUB" link set dev "p${NUMBER[$host]}" master air up
	setsid -f ip netns exec "$MESH.$host" "$MANETD" run --name "$host" --interface wlan0 \
		--key-file "$DIR/mesh.key" --state-dir "$DIR/$host.state" --socket "$DIR/$host.sock" \
		--voters "$voters" "${flags[@]}" </dev/null >"$DIR/$host.log" 2>&1
done
deadline=$((SECONDS + 20 + $#))
for host; do
	until [[ -S $DIR/$host.sock ]]; do
		((SECONDS < deadline)) || die "the daemon of $host did not start: $(tail -n 5 "$DIR/$host.log")"
		sleep 0.1
	done
done
trap - EXIT
echo "up: $*; voters $voters; logs in $DIR"
