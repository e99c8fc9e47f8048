#!/bin/bash
# Usage: partition.sh HOST...
# Cuts the hosts off from all others until heal.sh. Links keep their settings,
# and a replay goes on.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
(($# >= 1)) || usage
load
known "$@"
add_bridge "island$$"
for host; do
	ip -n "$HUB" link set dev "p${NUMBER[$host]}" master "island$$"
done
