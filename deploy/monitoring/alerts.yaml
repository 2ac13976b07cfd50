# Prometheus's alert rules for Postern. docs/operations.md describes the metrics.
# `without (instance, pod)` joins the replicas of one installation, and keeps your own labels.
groups:
  - name: postern
    rules:
      - alert: PosternAbsent
        expr: absent(postern_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Postern server reports metrics.

      - alert: PosternReplicaDown
        expr: up{job=~".*postern.*"} == 0
        # Over the time for which a replica may drain.
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: PosternNotReady
        expr: postern_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The database takes no writes from {{ $labels.instance }}, so new messages get 503."

      - alert: PosternServerErrors
        expr: >-
          sum without (instance, pod, door, status) (rate(postern_http_requests_total{door!="health", status=~"5.."}[5m]))
          / sum without (instance, pod, door, status) (rate(postern_http_requests_total{door!="health"}[5m]))
          > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx status."

      - alert: PosternSlowCommits
        expr: histogram_quantile(0.99, rate(postern_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the commits of {{ $labels.instance }} take more than a second. Look at the database."

      - alert: PosternDeadlinesOverdue
        expr: max without (instance, pod) (postern_oldest_overdue_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Tasks' deadlines pass, and no replica acts on them.

      - alert: PosternTasksPossiblyDelivered
        expr: sum without (instance, pod) (increase(postern_tasks_possibly_delivered_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Tasks ended with a send that nothing confirms. Ask their remotes before sending them again.

      - alert: PosternLimitFilling
        # More than a caller who is alone can take, which is 9/16.
        expr: postern_limit_used / postern_limit_capacity > 0.6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of limits.{{ $labels.limit }}."

      - alert: PosternOverloadRefusals
        expr: sum without (instance, pod) (rate(postern_overload_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Callers keep being refused at limits.{{ $labels.limit }}. The log names its largest user."

      # Only where Postern serves TLS itself.
      - alert: PosternCertificateExpiring
        expr: min without (instance, pod) (postern_tls_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.host }} has less than 14 days left."

  # These need `metrics.by_agent`.
  - name: postern-agents
    rules:
      - alert: PosternAgentFailing
        expr: max without (instance, pod) (postern_agent_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.agent }} of {{ $labels.tenant }} fail."

      - alert: PosternAgentQueueLong
        expr: max without (instance, pod) (postern_agent_waiting_tasks{reason="queue"}) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tasks wait for {{ $labels.agent }} of {{ $labels.tenant }}."

      - alert: PosternAgentTasksFailing
        expr: sum without (instance, pod) (increase(postern_agent_tasks_ended_total{state="failed"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "More than 5 tasks of {{ $labels.agent }} of {{ $labels.tenant }} failed in 10 minutes."
