# Each alert is quiet at first, and then fires for node a. Node b nearly deserves it.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="manetd", instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="manetd", instance="b"}', values: 0x25}
    alert_rule_test:
      - {alertname: ManetdUnmonitored, eval_time: 8m}
      - alertname: ManetdUnmonitored
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No node of the mesh can be scraped"
              action: "On the gateway, check 'systemctl status manetd' and that metrics-listen is the address in prometheus.yml."

  - interval: 1m
    input_series:
      - {series: 'up{job="manetd", instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="manetd", instance="b"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdNodeGone, eval_time: 8m}
      - alertname: ManetdNodeGone
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a is out of reach"
              action: "Check its power and range, and run 'manetd doctor' on it. If it is retired, run 'manetd members forget a' on the gateway."

  - interval: 1m
    input_series:
      - {series: 'manetd_locks_ready{job="manetd", instance="a"}', values: 1x8 0x20}
      - {series: 'manetd_voters{job="manetd", instance="a"}', values: 3x25}
      - {series: 'manetd_locks_ready{job="manetd", instance="b"}', values: 0x25}
      - {series: 'manetd_voters{job="manetd", instance="b"}', values: 0x25}
    alert_rule_test:
      - {alertname: ManetdLocksUnavailable, eval_time: 8m}
      - alertname: ManetdLocksUnavailable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: manetd, instance: a}
            exp_annotations:
              summary: "a cannot take leased locks"
              action: "'manetd voters' on it says why. Bring a majority of the voters in reach; if they are gone for good, see 'manetd voters recover'."

  - interval: 1m
    input_series:
      - {series: 'manetd_voters{job="manetd", instance="a"}', values: 3x25}
      - {series: 'manetd_voters_reachable{job="manetd", instance="a"}', values: 3x5 2x20}
    alert_rule_test:
      - {alertname: ManetdVoterMissing, eval_time: 8m}
      - alertname: ManetdVoterMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd}
            exp_annotations:
              summary: "A voter is out of reach, so locks have less to spare"
              action: "'manetd voters' names it. Bring it back, or replace it with 'manetd voters remove' and 'manetd voters add'."

  - interval: 1m
    input_series:
      - {series: 'manetd_problem{job="manetd", instance="a", code="cluster_mismatch"}', values: _x10 1x15}
      - {series: 'manetd_problem{job="manetd", instance="b", code="power_save"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdIdentityClash, eval_time: 8m}
      - alertname: ManetdIdentityClash
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: manetd, instance: a, code: cluster_mismatch}
            exp_annotations:
              summary: "a reports cluster_mismatch"
              action: "Two clusters, or two nodes of one name, share the air. Run 'manetd doctor' on it at once and follow the remedy."

  - interval: 1m
    input_series:
      - {series: 'manetd_problem{job="manetd", instance="a", code="disk_full"}', values: 1x25}
      - {series: 'manetd_problem{job="manetd", instance="b", code="voter_unreachable"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdProblem, eval_time: 8m}
      - alertname: ManetdProblem
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a, code: disk_full}
            exp_annotations:
              summary: "a reports disk_full"
              action: "'manetd doctor' on it gives the cause and the remedy, as does its log."

  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="manetd", instance="a"}', values: 0x10 600+60x15}
      - {series: 'process_start_time_seconds{job="manetd", instance="b"}', values: 0x10 600x15}
    alert_rule_test:
      - {alertname: ManetdRestarting, eval_time: 8m}
      - alertname: ManetdRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a keeps restarting"
              action: "Read 'journalctl -u manetd' on it for a crash or a watchdog timeout, and check its power."

  - interval: 1m
    input_series:
      - {series: 'manetd_lock_lost_total{job="manetd", instance="a"}', values: 0x15 1x10}
      - {series: 'manetd_lock_lost_total{job="manetd", instance="b"}', values: 4x25}
    alert_rule_test:
      - {alertname: ManetdLockLost, eval_time: 8m}
      - alertname: ManetdLockLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a lost a lock while using it"
              action: "Check that the job's work was left in a safe state. If the node often leaves the voters' reach, move the voters, or use a sticky or roaming lock."

  - interval: 1m
    input_series:
      - {series: 'manetd_lease_margin_seconds{job="manetd", instance="a"}', values: 3.5x5 0.8x20}
      - {series: 'manetd_locks_ready{job="manetd", instance="a"}', values: 1x25}
      - {series: 'manetd_lease_margin_seconds{job="manetd", instance="b"}', values: 3.5x15 0.8 3.5x10}
      - {series: 'manetd_locks_ready{job="manetd", instance="b"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdLeaseMarginThin, eval_time: 8m}
      - alertname: ManetdLeaseMarginThin
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a barely renews its lease in time"
              action: "Its path to the voters is lossy or busy. Look at link quality and bytes on air, and move the voters to the middle of the mesh."

  - interval: 1m
    input_series:
      - {series: 'manetd_lock_waiters{job="manetd", instance="a"}', values: 0x5 1x20}
      - {series: 'manetd_lock_grants_total{job="manetd", instance="a"}', values: 7x25}
      - {series: 'manetd_lock_waiters{job="manetd", instance="b"}', values: 1x25}
      - {series: 'manetd_lock_grants_total{job="manetd", instance="b"}', values: 0+1x25}
    alert_rule_test:
      - {alertname: ManetdLockStarved, eval_time: 8m}
      - alertname: ManetdLockStarved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "Requests on a have waited for a quarter of an hour"
              action: "'manetd locks' says who holds the lock and why each waits. Stop the holder, or free a dead node's sticky slot with 'manetd locks recover'."

  - interval: 1m
    input_series:
      - {series: 'manetd_link_quality_ratio{job="manetd", instance="a", neighbor="b"}', values: 0.5x25}
      - {series: 'manetd_link_quality_ratio{job="manetd", instance="b", neighbor="a"}', values: 0.5x25}
      - {series: 'manetd_link_quality_ratio{job="manetd", instance="b", neighbor="c"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdWeaklyLinked, eval_time: 8m}
      - alertname: ManetdWeaklyLinked
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a has no good link"
              action: "Check its antenna, move it closer or add a relay. If many nodes are affected, try another channel."

  - interval: 1m
    input_series:
      - {series: 'manetd_socket_drops_total{job="manetd", instance="a", cause="send_queue_full"}', values: 0+600x25}
      - {series: 'manetd_socket_drops_total{job="manetd", instance="b", cause="foreign"}', values: 0+600x25}
    alert_rule_test:
      - {alertname: ManetdOverloaded, eval_time: 8m}
      - alertname: ManetdOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a drops packets from full queues"
              action: "Find the busy service under bytes on air and slow its clients, or raise the radio's multicast rate. A full receive queue means too little CPU."

  - interval: 1m
    input_series:
      - {series: 'manetd_broadcast_gaps_total{job="manetd", instance="a"}', values: 0+1x25}
      - {series: 'manetd_broadcast_gaps_total{job="manetd", instance="b"}', values: 0x15 1x10}
    alert_rule_test:
      - {alertname: ManetdBroadcastGaps, eval_time: 8m}
      - alertname: ManetdBroadcastGaps
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a keeps missing broadcasts"
              action: "It is out of reach for longer than its neighbours keep messages. Improve its links, or publish less."

  - interval: 1m
    input_series:
      - {series: 'manetd_query_missing_total{job="manetd", instance="a"}', values: 0+1x25}
      - {series: 'manetd_query_missing_total{job="manetd", instance="b"}', values: 0x15 1x10}
    alert_rule_test:
      - {alertname: ManetdQueriesIncomplete, eval_time: 8m}
      - alertname: ManetdQueriesIncomplete
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "Queries from a keep missing answers"
              action: "Run 'manetd query version' on it, which names the nodes that do not answer. Check their links, or give queries more time."

  - interval: 1m
    input_series:
      - {series: 'manetd_time_synchronized{job="manetd", instance="a"}', values: 1x5 0x20}
      - {series: 'manetd_members{job="manetd", instance="a"}', values: 3x25}
      - {series: 'manetd_time_synchronized{job="manetd", instance="b"}', values: 0x25}
      - {series: 'manetd_members{job="manetd", instance="b"}', values: 1x25}
    alert_rule_test:
      - {alertname: ManetdTimeUnsynchronized, eval_time: 8m}
      - alertname: ManetdTimeUnsynchronized
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd, instance: a}
            exp_annotations:
              summary: "a has no mesh time"
              action: "Run 'manetd time' and 'manetd doctor' on it. Commands that wait with 'manetd at' will not start there."

  - interval: 1m
    input_series:
      - {series: 'manetd_build_info{job="manetd", instance="a", version="1.0.0"}', values: 1x1500}
      - {series: 'manetd_build_info{job="manetd", instance="b", version="1.1.0"}', values: 1x1500}
    alert_rule_test:
      - {alertname: ManetdVersionsDiffer, eval_time: 23h}
      - alertname: ManetdVersionsDiffer
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning, job: manetd}
            exp_annotations:
              summary: "The mesh has run more than one release for a day"
              action: "'manetd query version' lists them. Finish the upgrade before the next, since only consecutive releases share a mesh."
