#!/bin/bash
# Usage: down.sh
# Kills every process on the hosts, and removes all that up.sh made.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
trap '' INT TERM HUP # a second Ctrl-C must not leave half a testbed
[[ -f $DIR/hosts ]] || exit 0
load
for namespace in "$HUB" "${HOSTS[@]/#/$MESH.}"; do # the hub first, where a replay may run
	[[ -e /run/netns/$namespace ]] || continue
	while mapfile -t pids < <(ip netns pids "$namespace") && ((${#pids[@]} > 0)); do
		kill -KILL "${pids[@]}" 2>/dev/null || true
		sleep 0.05
	done
	ip netns delete "$namespace"
done
rm -rf "$DIR"
rmdir --ignore-fail-on-non-empty "${DIR%/*}"
