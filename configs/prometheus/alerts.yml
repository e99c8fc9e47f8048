# Alerts for a job named manetd that is scraped at least once a minute.
# Test a change with: promtool test rules alerts_test.yml
groups:
  - name: manetd
    rules:
      - alert: ManetdUnmonitored
        expr: absent(up{job="manetd"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No node of the mesh can be scraped"
          action: "On the gateway, check 'systemctl status manetd' and that metrics-listen is the address in prometheus.yml."

      - alert: ManetdNodeGone
        expr: up{job="manetd"} == 0 and on (job) count by (job) (up == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is out of reach"
          action: "Check its power and range, and run 'manetd doctor' on it. If it is retired, run 'manetd members forget {{ $labels.instance }}' on the gateway."

      - alert: ManetdLocksUnavailable
        expr: manetd_locks_ready == 0 and manetd_voters > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot take leased locks"
          action: "'manetd voters' on it says why. Bring a majority of the voters in reach; if they are gone for good, see 'manetd voters recover'."

      - alert: ManetdVoterMissing
        expr: min by (job) (manetd_voters - manetd_voters_reachable) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A voter is out of reach, so locks have less to spare"
          action: "'manetd voters' names it. Bring it back, or replace it with 'manetd voters remove' and 'manetd voters add'."

      - alert: ManetdIdentityClash
        expr: max_over_time(manetd_problem{code=~"cluster_mismatch|duplicate_name"}[3m])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.code }}"
          action: "Two clusters, or two nodes of one name, share the air. Run 'manetd doctor' on it at once and follow the remedy."

      - alert: ManetdProblem
        expr: manetd_problem{code!~"cluster_mismatch|duplicate_name|no_quorum|voter_unreachable"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.code }}"
          action: "'manetd doctor' on it gives the cause and the remedy, as does its log."

      - alert: ManetdRestarting
        expr: changes(process_start_time_seconds{job="manetd"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting"
          action: "Read 'journalctl -u manetd' on it for a crash or a watchdog timeout, and check its power."

      - alert: ManetdLockLost
        expr: increase(manetd_lock_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost a lock while using it"
          action: "Check that the job's work was left in a safe state. If the node often leaves the voters' reach, move the voters, or use a sticky or roaming lock."

      - alert: ManetdLeaseMarginThin
        expr: quantile_over_time(0.5, manetd_lease_margin_seconds[10m]) < 1.5 and manetd_locks_ready == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} barely renews its lease in time"
          action: "Its path to the voters is lossy or busy. Look at link quality and bytes on air, and move the voters to the middle of the mesh."

      - alert: ManetdLockStarved
        expr: manetd_lock_waiters > 0 and increase(manetd_lock_grants_total[5m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests on {{ $labels.instance }} have waited for a quarter of an hour"
          action: "'manetd locks' says who holds the lock and why each waits. Stop the holder, or free a dead node's sticky slot with 'manetd locks recover'."

      - alert: ManetdWeaklyLinked
        expr: max by (job, instance) (manetd_link_quality_ratio) < 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no good link"
          action: "Check its antenna, move it closer or add a relay. If many nodes are affected, try another channel."

      - alert: ManetdOverloaded
        expr: sum by (job, instance) (rate(manetd_socket_drops_total{cause=~".*_queue_full"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops packets from full queues"
          action: "Find the busy service under bytes on air and slow its clients, or raise the radio's multicast rate. A full receive queue means too little CPU."

      - alert: ManetdBroadcastGaps
        expr: rate(manetd_broadcast_gaps_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps missing broadcasts"
          action: "It is out of reach for longer than its neighbours keep messages. Improve its links, or publish less."

      - alert: ManetdQueriesIncomplete
        expr: rate(manetd_query_missing_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queries from {{ $labels.instance }} keep missing answers"
          action: "Run 'manetd query version' on it, which names the nodes that do not answer. Check their links, or give queries more time."

      - alert: ManetdTimeUnsynchronized
        expr: manetd_time_synchronized == 0 and manetd_members > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no mesh time"
          action: "Run 'manetd time' and 'manetd doctor' on it. Commands that wait with 'manetd at' will not start there."

      - alert: ManetdVersionsDiffer
        expr: count by (job) (count by (job, version) (manetd_build_info)) > 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "The mesh has run more than one release for a day"
          action: "'manetd query version' lists them. Finish the upgrade before the next, since only consecutive releases share a mesh."
