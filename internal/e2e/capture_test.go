package e2e

import "testing"

func TestALabRunIsCapturedAndDecoded(t *testing.T) {
	t.Parallel()
	out := newUser(t).shell(`
		manetd lab run --graph 'a-b b-c' --duration 3s --set settle=3s --set lock.rate=10 --set broadcast.rate=10 --pcap run.pcap >/dev/null
		manetd decode run.pcap --kind lock.hand-off,broadcast.topic --node c >some
		grep -m 1 'route.routed.* > lock.hand-off' some
		grep -m 1 'flood.flood.* > broadcast.topic' some
		! grep neighbors.hello some || exit
		manetd decode - --json --key-file run.pcap.labkey <run.pcap | grep '"from":"a".*"kind":"neighbors.hello"' | tail -n 1
		head -c -1 run.pcap | manetd decode - --key-file run.pcap.labkey >/dev/null
		manetd keygen >other.key
		refused() { if manetd "$@" >/dev/null; then exit 1; fi; }
		refused decode run.pcap --key-file other.key
		refused decode run.pcap --port 7
		refused decode run.pcap --kind locks
		refused decode other.key
		refused decode - <run.pcap
		refused lab run --nodes 2 --pcap missing/run.pcap`)
	expectText(t, out, "of which 0 could not be opened", `"multicast":true`, "ends in the middle of a packet", "another key",
		"is UDP to port 7", `there is no "locks"`, "not a pcap", "with --key-file", "missing/run.pcap: no such file")
}
