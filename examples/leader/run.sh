#!/usr/bin/env bash
# A leader fails over twice, in a ring of five voters. a, b and c may lead, and e follows.
# shellcheck source=../lab.sh
source "$(dirname "$0")/../lab.sh"
mesh 'a-b b-c c-d d-e e-a' --set nodes.voters=a,b,c,d,e

# next_leader sets $leader, once e follows it.
next_leader() {
  await '^.: leading'
  leader=$(sed -n 's/: leading.*//p' "$log" | tail -n 1)
  await "^e: following $leader"
}

step "Three candidates stand"
on e ./follow.sh &
for node in a b c; do on $node ./candidate.sh ./lead.sh & done
next_leader

step "The leader, $leader, is cut off. It stops before another starts"
lab partition "$leader"
next_leader
lab heal

step "The partition heals, and the daemon of the new leader, $leader, is killed"
lab kill "$leader"
next_leader
echo
echo "$leader is the third leader."
