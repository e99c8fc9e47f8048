#!/bin/bash
# Usage: run.sh [SCENARIO] [OPTION...] [-- COMMAND [ARGUMENT...]]
# A whole experiment: brings up the hosts of a trace, replays it while COMMAND
# runs on every host, and tears everything down, also after Ctrl-C. It ends when
# all the commands have, or with no command when the trace does. The options are
# those of 'manetd lab links'.
#   run.sh --trace walk.ns_movements -- manetd lock door -- hostname

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
world=()
while (($# > 0)) && [[ $1 != -- ]]; do
	world+=("$1")
	shift
done
((${#world[@]} > 0)) || usage
names=$("$MANETD" lab links --hosts "${world[@]}")
mapfile -t names <<<"$names"
voters=${VOTERS:-$("$MANETD" lab links --voters "${world[@]}")}

VOTERS=$voters "$HERE/up.sh" "${names[@]}"
trap '"$HERE/down.sh"' EXIT
# In the hub, down.sh finds and ends it.
ip netns exec "$HUB" "$HERE/replay.sh" "${world[@]}" &
if (($# < 2)); then
	wait $!
	exit
fi
disown

pids=()
for host in "${names[@]}"; do
	"$HERE/on.sh" "$host" "${@:2}" &
	pids+=($!)
done
status=0
for pid in "${pids[@]}"; do
	wait "$pid" || status=$?
done
exit "$status"
