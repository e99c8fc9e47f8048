#!/bin/sh
# The leader's work. It gets TERM before its lease ends, and KILL 0.7 s later.
trap 'echo "stopped leading"; exit 0' TERM
echo "leading, with fence $MANETD_FENCE"
while :; do
  # The fence rises from each leader to the next, so a follower can tell a late order from a new one.
  manetd publish orders "$MANETD_FENCE hold position"
  sleep 1 &
  wait $! # unlike a plain sleep, this lets the trap run at once
done
