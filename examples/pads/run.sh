#!/usr/bin/env bash
# Three drones share two landing pads.
#
#   base --- mast --- d1 --- d3
#     \       |  \          /
#      `--- shed  `-- d2 --'
# shellcheck source=../lab.sh
source "$(dirname "$0")/../lab.sh"
needs go
mesh 'base-mast base-shed mast-shed mast-d1 mast-d2 d1-d3 d2-d3' --set nodes.voters=base,mast,shed
pads=$work/pads
go build -buildvcs=false -o "$pads" .

step "The base opens two pads"
on base "$pads" -state "$work/fences.json" serve &
await '^base: 2 pads are open'

step "d1 and d2 land, so d3 must wait"
on d1 "$pads" land
on d2 "$pads" land
mkfifo "$work/enter"
exec 3<>"$work/enter"
on d3 "$pads" -stall land <&3 &
await '^d3: waiting'

step "d1 is switched off for longer than any lease, and still fills its pad"
lab kill d1
sleep 7
on base manetd locks pad

step "d1 boots, is given the same pad and takes off. d3 gets the pad, but stalls"
lab restart d1
until lab exec d1 -- manetd ping base >/dev/null 2>&1; do sleep 0.2; done
on d1 "$pads" take-off
await '^d3: stalled'
pad=$(sed -n 's/^d3: pad \([0-9]*\) is mine.*/\1/p' "$log")

step "An operator gives d3 up for lost, and d1 lands on that pad"
on base manetd locks recover pad "$pad" --yes
on d1 "$pads" land

step "d3 wakes, and orders its landing with the old fence"
echo >&3
await '^d3: cannot land: refused'
echo
echo "The pad refused the stale order."
