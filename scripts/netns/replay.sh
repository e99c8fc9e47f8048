#!/bin/bash
# Usage: replay.sh [SCENARIO] [OPTION...]
# Replaces all links with those of a trace or scenario, and changes them in real
# time until it ends. The arguments are those of 'manetd lab links'.
#   replay.sh --trace walk.ns_movements --range 250 --duration 2m

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
(($# >= 1)) || usage
load
names=$("$MANETD" lab links --hosts "$@")
mapfile -t names <<<"$names"
known "${names[@]}"

# The kernel's uptime, unlike the date, never steps.
milliseconds() {
	local uptime
	read -r uptime _ </proc/uptime
	NOW=$((10#${uptime/./}0))
}

# At time 0 the schedule has a line for each link that is up. The rest go down.
declare -A first
set_first() {
	local from to
	for to in "${HOSTS[@]}"; do
		for from in "${HOSTS[@]}"; do
			[[ $from == "$to" ]] || netem "$from" "$to" "${first[$from $to]:-loss 100%}"
		done
	done
}

play() {
	local start='' at from to state loss enter leave delay rate options left
	while read -r at from to state loss enter leave delay rate _; do
		[[ $at != '#'* ]] || continue
		# Collisions are the bad state of a Gilbert-Elliott model, which loses everything.
		options="loss gemodel $enter% $leave% 100% $loss% delay ${delay}us rate ${rate}bit"
		[[ $state == up ]] || options="loss 100%"
		if ((at == 0)); then
			first[$from $to]=$options
			continue
		fi
		milliseconds
		if [[ -z $start ]]; then
			start=$NOW
			set_first
		fi
		left=$((start + at - NOW))
		((left <= 0)) || sleep "${left}e-3"
		[[ $state == end ]] || netem "$from" "$to" "$options"
	done
	[[ -n $start ]] || set_first
}

"$MANETD" lab links "$@" | play | apply
