#!/usr/bin/env bash
# Reproduces the papers' figures in the simulator; see docs/papers.md.
set -euo pipefail
cd "$(dirname "$0")/.."

figures() { go test -count 1 -timeout 0 -v -run "$1" "./internal/$2" "${@:3}" | grep -vE '^ *(=== |--- PASS: .*/)'; }
sim() { go run ./cmd/manetd sim "$@"; }

chen() {
	figures Figure token/lr
	figures Figure lock/ring
	figures 'Figure(Speed|Coverage|Frames)' geo -full
}

cao() {
	figures SizeIsFlat backbone
	sim time figure15 --runs 5
	figures Figure backbone -full
	sim locks figure30
	sim locks figure32
}

patnaik() { sim locks proxy; }
singhani() { figures Figure lock/permission; }
payton() { sim query paper --queries 200; }

papers=(chen cao patnaik singhani payton)
[ $# -gt 0 ] || set -- "${papers[@]}"
for paper; do
	if [[ " ${papers[*]} " != *" $paper "* ]]; then
		echo "$0: there is no paper '$paper': name some of ${papers[*]}, or none for all" >&2
		exit 2
	fi
done
for paper; do
	printf '\n# %s\n' "${paper^}"
	"$paper"
done
