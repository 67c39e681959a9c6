# Prometheus alert rules. They expect the scrape job's name to contain "floegate".
groups:
  - name: floegate
    rules:
      - alert: FloegateDown
        expr: up{job=~".*floegate.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: FloegateNotReady
        expr: floegate_ready == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Spark is not up on {{ $labels.instance }}. See Spark's log in the data directory."
      - alert: FloegateSparkRestarting
        expr: increase(floegate_spark_restarts_total[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Spark keeps restarting on {{ $labels.instance }}. It may need more memory."
      - alert: FloegateQueriesFailing
        expr: |
          sum by (instance) (rate(floegate_queries_ended_total{error_type!~"NONE|USER_ERROR"}[10m]))
            / sum by (instance) (rate(floegate_queries_ended_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of queries on {{ $labels.instance }} fail through no fault of their own."
      - alert: FloegateQueriesWaiting
        expr: |
          histogram_quantile(0.9, sum by (instance, le) (rate(floegate_query_phase_seconds_bucket{phase="queue"}[10m]))) > 10
            or min_over_time(floegate_queries{state="QUEUED"}[10m]) > 50
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Queries wait long to start on {{ $labels.instance }}."
      - alert: FloegateHeapExhausted
        expr: rate(floegate_jvm_gc_seconds_total[5m]) > 0.3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Spark's driver on {{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time collecting garbage."
      - alert: FloegateLoginsRefused
        expr: rate(floegate_logins_total{outcome="refused"}[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses many credentials. The audit log has their addresses."
      - alert: FloegateEventsWaiting
        expr: floegate_listener_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.listener }} on {{ $labels.instance }} cannot record or deliver events."
      - alert: FloegateEventsLost
        expr: increase(floegate_events_lost_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.listener }} on {{ $labels.instance }} has lost events."
