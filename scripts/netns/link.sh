#!/bin/bash
# Usage: link.sh [--one-way] FROM TO [down | NETEM-OPTION...]
# Sets a link, in both directions unless --one-way. With no options it is perfect.
#   link.sh a b loss 10% delay 20ms rate 6mbit
#   link.sh --one-way b a down

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
both=true
if [[ ${1:-} == --one-way ]]; then
	both=false
	shift
fi
(($# >= 2)) || usage
load
known "$1" "$2"
[[ $1 != "$2" ]] || die "a link joins two different hosts"
options=${*:3}
[[ $options != down ]] || options="loss 100%"
{
	netem "$1" "$2" "$options"
	if $both; then netem "$2" "$1" "$options"; fi
} | apply
