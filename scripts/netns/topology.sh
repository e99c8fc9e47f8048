#!/bin/bash
# Usage: topology.sh GRAPH [OPTION...]
# Replaces all links with those of a graph. The options are those of 'manetd lab links'.
#   topology.sh 'n1-n2 n2-n3 n3>n4' --set radio.loss=0.1 --set radio.delay=5ms

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
(($# >= 1)) || usage
exec "$HERE/replay.sh" --graph "$@"
