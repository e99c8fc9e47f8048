# shellcheck shell=bash
# What the scripts share. Source it.
#
#   host a              hub                host b
#   wlan0 ---veth--- p1  bridge  p2 ---veth--- wlan0
#
# Everything that host a sends is offered to every port. On its way out of p2 it
# is picked out by its source address and passes the netem of the link a -> b. So
# each direction of each link has its own netem, and multicast is lost
# independently at each receiver. A link that is down loses everything.

set -euo pipefail

MESH=${MESH:-manetd}     # prefixes the namespaces, so that testbeds can coexist
MANETD=${MANETD:-manetd} # the binary
DIR=/run/manetd-netns/$MESH
HUB=$MESH
HERE=$(dirname "${BASH_SOURCE[0]}")
export MESH MANETD

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# usage prints the comment at the top of the script.
usage() {
	sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&2
	exit 2
}

[[ ${1:-} != -h && ${1:-} != --help ]] || usage
[[ $MESH =~ ^[A-Za-z0-9_-]+$ ]] || die "MESH=$MESH is not a name: use letters, digits, _ and -"
((EUID == 0)) || die "these scripts need root; 'manetd lab' does not"

# load fills HOSTS, and NUMBER with each host's place in it, from 1.
load() {
	[[ -f $DIR/hosts ]] || die "no testbed named $MESH is up: run $HERE/up.sh"
	mapfile -t HOSTS <"$DIR/hosts"
	declare -gA NUMBER=()
	local i
	for i in "${!HOSTS[@]}"; do
		NUMBER[${HOSTS[i]}]=$((i + 1))
	done
}

# known HOST... fails unless every host exists.
known() {
	local host
	for host; do
		[[ -n $host && -n ${NUMBER[$host]:-} ]] || die "no host named '$host': use one of ${HOSTS[*]}"
	done
}

# netem FROM TO [OPTION...] prints the tc command for one direction of a link.
# The rate is always given, since netem would keep an earlier one.
netem() {
	known "$1" "$2"
	local from=${NUMBER[$1]} to=${NUMBER[$2]}
	echo "qdisc replace dev p$to parent 1:$from handle 1$from: netem rate 0bit ${*:3}"
}

# apply runs the tc commands on its input.
apply() { tc -n "$HUB" -batch -; }

# cut_all prints the commands that take every link down.
cut_all() {
	local from to
	for to in "${HOSTS[@]}"; do
		for from in "${HOSTS[@]}"; do
			[[ $from == "$to" ]] || netem "$from" "$to" loss 100%
		done
	done
}

# add_bridge NAME makes a bridge that floods all multicast, as the air does.
add_bridge() { ip -n "$HUB" link add name "$1" up type bridge mcast_snooping 0; }
