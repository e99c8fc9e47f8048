#!/bin/bash
# Usage: on.sh HOST COMMAND [ARGUMENT...]
# Runs a command on a host, with MANETD_SOCKET set and manetd on its PATH.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
(($# >= 2)) || usage
load
known "$1"
MANETD_SOCKET=$DIR/$1.sock PATH=$DIR/bin:$PATH exec ip netns exec "$MESH.$1" "${@:2}"
