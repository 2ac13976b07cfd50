# For `promtool test rules`. Each alert is first quiet, and then fires. Samples are a minute apart.
rule_files: [../../deploy/monitoring/alerts.yaml]

tests:
  - name: the only server goes away
    interval: 1m
    input_series:
      - series: postern_ready{instance="a"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: PosternAbsent, eval_time: 10m}
      - alertname: PosternAbsent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Postern server reports metrics.

  - name: a replica stays down, as does another program
    interval: 1m
    input_series:
      - series: up{job="postern-metrics", instance="a"}
        values: 0x30
      - series: up{job="node", instance="b"}
        values: 0x30
    alert_rule_test:
      - {alertname: PosternReplicaDown, eval_time: 11m}
      - alertname: PosternReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: postern-metrics, instance: a}
            exp_annotations:
              summary: a cannot be scraped.

  - name: one replica loses the database for a moment, and then for good
    interval: 1m
    input_series:
      - series: postern_ready{instance="a"}
        values: 1 0 1 0x10
      - series: postern_ready{instance="b"}
        values: 1x13
    alert_rule_test:
      - {alertname: PosternNotReady, eval_time: 1m}
      - alertname: PosternNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The database takes no writes from a, so new messages get 503.

  - name: probes fail throughout, and later calls too
    interval: 1m
    input_series:
      - series: postern_http_requests_total{instance="a", door="health", status="503"}
        values: 0+60x40
      - series: postern_http_requests_total{instance="a", door="a2a", status="200"}
        values: 0+180x40
      - series: postern_http_requests_total{instance="b", door="a2a", status="503"}
        values: 0x19 0+60x20
    alert_rule_test:
      - {alertname: PosternServerErrors, eval_time: 19m}
      - alertname: PosternServerErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 25% of requests get a 5xx status.

  - name: commits turn slow
    interval: 1m
    input_series:
      - series: postern_commit_duration_seconds_bucket{instance="a", le="1"}
        values: 0+60x20 1200x19
      - series: postern_commit_duration_seconds_bucket{instance="a", le="5"}
        values: 0+60x40
      - series: postern_commit_duration_seconds_bucket{instance="a", le="+Inf"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: PosternSlowCommits, eval_time: 20m}
      - alertname: PosternSlowCommits
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Over 1% of the commits of a take more than a second. Look at the database.

  - name: two replicas report one backlog
    interval: 1m
    input_series:
      - series: postern_oldest_overdue_seconds{instance="a", pod="a"}
        values: 2x9 60+60x10
      - series: postern_oldest_overdue_seconds{instance="b", pod="b"}
        values: 2x9 60+60x10
    alert_rule_test:
      - {alertname: PosternDeadlinesOverdue, eval_time: 10m}
      - alertname: PosternDeadlinesOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Tasks' deadlines pass, and no replica acts on them.

  - name: a restart resets the count, and later one task is in doubt
    interval: 1m
    input_series:
      - series: postern_tasks_possibly_delivered_total{instance="a"}
        values: 3x4 0x9 1x5
    alert_rule_test:
      - {alertname: PosternTasksPossiblyDelivered, eval_time: 10m}
      - alertname: PosternTasksPossiblyDelivered
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Tasks ended with a send that nothing confirms. Ask their remotes before sending them again.

  - name: one caller takes its share, and then others join
    interval: 1m
    input_series:
      - series: postern_limit_used{instance="a", limit="connections"}
        values: 9x10 12x10
      - series: postern_limit_capacity{instance="a", limit="connections"}
        values: 16x21
    alert_rule_test:
      - {alertname: PosternLimitFilling, eval_time: 10m}
      - alertname: PosternLimitFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, limit: connections}
            exp_annotations:
              summary: a uses 75% of limits.connections.

  - name: a burst of refusals, and later a steady flow
    interval: 1m
    input_series:
      - series: postern_overload_refusals_total{instance="a", limit="buffer_bytes"}
        values: 0 50x18 50+5x20
    alert_rule_test:
      - {alertname: PosternOverloadRefusals, eval_time: 12m}
      - alertname: PosternOverloadRefusals
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, limit: buffer_bytes}
            exp_annotations:
              summary: Callers keep being refused at limits.buffer_bytes. The log names its largest user.

  - name: one certificate has 14 days and 20 minutes left, and another 60 days
    interval: 1m
    input_series:
      - series: postern_tls_certificate_expiry_timestamp_seconds{instance="a", host="acme.test"}
        values: 1210800x40
      - series: postern_tls_certificate_expiry_timestamp_seconds{instance="a", host="globex.test"}
        values: 5184000x40
    alert_rule_test:
      - {alertname: PosternCertificateExpiring, eval_time: 20m}
      - alertname: PosternCertificateExpiring
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, host: acme.test}
            exp_annotations:
              summary: The certificate of acme.test has less than 14 days left.

  - name: a remote fails once, and later for good
    interval: 1m
    input_series:
      - series: postern_agent_failing{instance="a", tenant="acme", agent="scout"}
        values: 1 1 0 1x10
    alert_rule_test:
      - {alertname: PosternAgentFailing, eval_time: 6m}
      - alertname: PosternAgentFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: acme, agent: scout}
            exp_annotations:
              summary: Calls to scout of acme fail.

  - name: two replicas report one queue
    interval: 1m
    input_series:
      - series: postern_agent_waiting_tasks{instance="a", tenant="acme", agent="scout", reason="queue"}
        values: 60x14 150x15
      - series: postern_agent_waiting_tasks{instance="b", tenant="acme", agent="scout", reason="queue"}
        values: 60x14 150x15
    alert_rule_test:
      - {alertname: PosternAgentQueueLong, eval_time: 14m}
      - alertname: PosternAgentQueueLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: acme, agent: scout, reason: queue}
            exp_annotations:
              summary: 150 tasks wait for scout of acme.

  - name: failures on two replicas add up
    interval: 1m
    input_series:
      - series: postern_agent_tasks_ended_total{instance="a", tenant="acme", agent="scout", state="failed"}
        values: 0x11 4x8
      - series: postern_agent_tasks_ended_total{instance="b", tenant="acme", agent="scout", state="failed"}
        values: 0x15 4x4
    alert_rule_test:
      - {alertname: PosternAgentTasksFailing, eval_time: 14m}
      - alertname: PosternAgentTasksFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: acme, agent: scout, state: failed}
            exp_annotations:
              summary: More than 5 tasks of scout of acme failed in 10 minutes.
