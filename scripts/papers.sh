#!/usr/bin/env bash
# Reproduces the papers' figures in the simulator, on all cores; see docs/papers.md.
set -euo pipefail
cd "$(dirname "$0")/.."

# A paper is a list of jobs, each of which keeps one core busy.
chen() {
	echo figures token/lr Figure
	echo figures lock/ring Figure
	echo figures geo FigureSpeed -full
	echo figures geo FigureCoverage -full
	echo figures geo FigureFrames -full
}

cao() {
	for nodes in 400 200 100 50; do echo figures backbone "FigureLifetime/^$nodes" -full; done # the longest first
	echo figures backbone SizeIsFlat -full
	echo sim time figure15 --runs 5
	echo figures backbone FigureRoutes -full
	echo sim locks figure30
	echo sim locks figure32
}

patnaik() { echo sim locks proxy; }
singhani() { echo figures lock/permission Figure; }

payton() {
	for nodes in 85 30; do echo sim query paper --nodes "$nodes" --queries 200; done
}

papers=(chen cao patnaik singhani payton)
[ $# -gt 0 ] || set -- "${papers[@]}"
for paper; do
	if [[ " ${papers[*]} " != *" $paper "* ]]; then
		echo "$0: there is no paper '$paper': name some of ${papers[*]}, or none for all" >&2
		exit 2
	fi
done

out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
go build -o "$out" ./cmd/manetd
go test -c -vet off -o "$out" ./internal/{token/lr,lock/ring,lock/permission,geo,backbone}

figures() { "$out/${1##*/}.test" -test.v -test.run "$2" "${@:3}" | grep -vE '^ *(=== |--- PASS|PASS$)'; }
sim() { "$out/manetd" sim "$@"; }

# job runs its arguments after the first, which names the paper, and prints their output in one piece.
job() {
	local text status=0
	text=$(set -o pipefail && GOMAXPROCS=1 GOGC=400 "${@:2}" 2>&1) || status=1
	printf '\n## %s: %s (%d s)\n%s\n' "${1^}" "${*:2}" "$SECONDS" "$text"
	return "$status"
}
export out
export -f figures sim job

for paper; do "$paper" | sed "s/^/$paper /"; done | xargs -L 1 -P "$(nproc)" bash -c 'job "$@"' job
