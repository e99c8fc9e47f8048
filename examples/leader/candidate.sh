#!/bin/sh
# Runs a command on one node at a time. Start it on every node that may lead:
#
#   candidate.sh ./lead.sh
while :; do
  echo "standing by"
  manetd lock leader -- "$@"
  status=$?
  case $status in
    76) echo "lost the lead" ;; # and the command has been stopped
    75) ;;                      # not granted, as when the daemon stops
    1) ;;                       # no daemon, or the command failed: another node may do better
    *) exit $status ;;
  esac
  sleep 1
  until manetd status >/dev/null 2>&1; do sleep 1; done
done
