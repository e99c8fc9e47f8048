#!/bin/bash
# Usage: selfcheck.sh
# Checks these scripts on this kernel, in about two minutes: that links lose,
# delay and throttle as they were set, and that a lock and a broadcast cross
# moving, lossy hosts. It needs ping and awk.

export MESH=selfcheck$$
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
command -v ping >/dev/null || die "ping is missing: install iputils-ping"
failures=0

# expect WHAT MEASURED LOW HIGH
expect() {
	local verdict=ok
	awk -v x="$2" -v low="$3" -v high="$4" 'BEGIN { exit !(x != "" && x >= low && x <= high) }' || verdict=FAILED
	[[ $verdict == ok ]] || failures=$((failures + 1))
	printf '%-6s %s: %s (allowed %s to %s)\n' "$verdict" "$1" "$2" "$3" "$4"
}

# probe FROM TO PING-OPTION... sets LOSS in percent, RTT as the median in
# milliseconds, and BURST as the mean number of packets lost in a row.
probe() {
	read -r LOSS RTT BURST < <("$HERE/on.sh" "$1" ping -n -W 1 "${@:3}" "10.76.0.${NUMBER[$2]}" | awk -F '[= ]' '
		/bytes from/ { if ($6 > last + 1) bursts++; last = $6; us[int($10 * 10)]++; got++ }
		/transmitted/ { sent = $1 }
		END {
			for (t = 0; got && (seen += us[t]) < got / 2; t++);
			print 100 * (sent - got) / sent, t / 10, bursts ? (last - got) / bursts : 0
		}')
}

# Hosts 0 to 3 stand in a line, 200 m apart, and host 4 drives along it and back.
write_trace() {
	local n
	for n in 0 1 2 3 4; do
		echo "\$node_($n) set X_ $((n % 4 * 200))"
		echo "\$node_($n) set Y_ $((n == 4 ? 100 : 0))"
	done
	for n in 0 1 2 3; do
		echo "\$ns_ at $((n * 15)) \"\$node_(4) setdest $((600 - n % 2 * 600)) 100 40\""
	done
}

work=$(mktemp -d)
trap '"$HERE/down.sh"; rm -rf "$work"' EXIT
write_trace >"$work/trace"
mapfile -t names < <("$MANETD" lab links --hosts --trace "$work/trace")
"$HERE/up.sh" "${names[@]}"
load
a=${HOSTS[0]} b=${HOSTS[1]} c=${HOSTS[2]}

"$HERE/topology.sh" "$a-$b $b-$c" --set radio.loss=0 --busy 0
probe "$a" "$b" -c 20 -i 0.02
expect "% lost on a perfect link" "$LOSS" 0 0
probe "$a" "$c" -c 5 -i 0.02
expect "% lost where there is no link" "$LOSS" 100 100

"$HERE/link.sh" "$a" "$b" delay 20ms
"$HERE/link.sh" --one-way "$a" "$b" delay 20ms loss 20%
probe "$a" "$b" -c 600 -i 0.01
expect "% lost with 20 % set" "$LOSS" 14 26
expect "ms for a round trip with 20 ms set each way" "$RTT" 40 46

"$HERE/link.sh" "$a" "$b" rate 1mbit
probe "$a" "$b" -c 20 -i 0.1 -s 1208
expect "ms for 1250 bytes there and back at 1 Mbit/s" "$RTT" 19.9 26

# c is hidden from a at b, and a hears only b. The share is 1 - exp(-2 x 0.1).
"$HERE/topology.sh" "$a-$b $b-$c" --set radio.loss=0 --busy 0.1 --burst 3
probe "$a" "$b" -c 1500 -i 0.005
expect "% lost with 18.1 % set for one hidden terminal" "$LOSS" 11 26
expect "packets lost in a row with 3 set" "$BURST" 2 4.2

"$HERE/link.sh" "$a" "$b"
"$HERE/partition.sh" "$a"
probe "$a" "$b" -c 5 -i 0.02
expect "% lost across a partition" "$LOSS" 100 100
"$HERE/heal.sh"
ip -n "$MESH.$a" neighbour flush all
probe "$a" "$b" -c 20 -i 0.02
expect "% lost after healing" "$LOSS" 0 0

ip netns exec "$HUB" "$HERE/replay.sh" --trace "$work/trace" --duration 2m --set radio.loss=0.1 --set radio.delay=2ms &
disown
for host in "${HOSTS[@]}"; do
	"$HERE/on.sh" "$host" manetd subscribe news >"$work/heard.$host" 2>/dev/null &
	disown
done

# A job fails if it finds another inside. Then its host publishes.
rounds=5
take_turns() {
	local round
	for round in $(seq $rounds); do
		# shellcheck disable=SC2016 # the job's own shell expands these
		"$HERE/on.sh" "$1" manetd lock door --timeout 90s -- sh -c \
			'mkdir "$0/inside" && echo "$MANETD_FENCE" >>"$0/fences" && sleep 0.2 && rmdir "$0/inside"' "$work" || true
		"$HERE/on.sh" "$1" manetd publish news "hello-$1-$round"
		sleep 3
	done
}
deadline=$((SECONDS + 60))
for host in "${HOSTS[@]}"; do
	until (($("$HERE/on.sh" "$host" manetd members | wc -l) > ${#HOSTS[@]})); do
		((SECONDS < deadline)) || die "$host does not list every member"
		sleep 0.5
	done
done
touch "$work/fences"
pids=()
for host in "${HOSTS[@]}"; do
	take_turns "$host" &
	pids+=($!)
done
wait "${pids[@]}"

all=$((rounds * ${#HOSTS[@]}))
expect "jobs that had the lock to themselves" "$(wc -l <"$work/fences")" $all $all
expect "fences that did not rise" "$(awk '$1 <= last { n++ } { last = $1 } END { print n + 0 }' "$work/fences")" 0 0
for host in "${HOSTS[@]}"; do
	expect "broadcasts that $host got" "$(grep -c hello- "$work/heard.$host")" $all $all
done

"$HERE/down.sh"
expect "namespaces left behind" "$(ip netns list | grep -c "^$MESH")" 0 0
((failures == 0)) || die "$failures checks failed"
echo "all checks passed"
