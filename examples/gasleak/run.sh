#!/usr/bin/env bash
# An office watches five gas sensors in a row, 10 m apart. The tank is by s2.
# shellcheck source=../lab.sh
source "$(dirname "$0")/../lab.sh"
needs python3
export PYTHONDONTWRITEBYTECODE=1
mesh 'office-s1 s1-s2 s2-s3 s3-s4 s4-s5' --set nodes.voters=office,s1,s2

# The monitor's status is its verdict, which the story reads from its words.
monitor() { on office python3 monitor.py s1 s2 s3 s4 s5 --risky s2 || true; }

step "The sensors start"
for sensor in s1:10 s2:0 s3:10 s4:20 s5:30; do
  on "${sensor%:*}" sh -c 'python3 probe.py "$@" | python3 sensor.py' - "$work/leak" "${sensor#*:}" &
done
for sensor in s1 s2 s3 s4 s5; do await "^$sensor: reporting"; done
on s4 manetd subscribe evacuate &

step "The air is clean"
monitor

step "The tank leaks, and s5 stops answering"
touch "$work/leak"
sleep 1 # for the gas to spread
lab freeze s5
monitor
await '^s4: office'
