#!/bin/bash
# Usage: heal.sh
# Ends every partition.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
load
for n in "${NUMBER[@]}"; do
	ip -n "$HUB" link set dev "p$n" master air
done
ip -n "$HUB" -brief link show type bridge | while read -r bridge _; do
	[[ $bridge == air ]] || ip -n "$HUB" link delete dev "$bridge"
done
