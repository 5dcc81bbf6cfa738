# Alert rules for Prometheus. The first expects the scrape job to be called trunkline.
groups:
  - name: trunkline
    rules:
      - alert: TrunklineDown
        expr: up{job="trunkline"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Trunkline on {{ $labels.instance }} does not answer."
      - alert: TrunklineDiskFull
        expr: trunkline_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses persistent messages, as its disk is full."
      - alert: TrunklineDiskFilling
        expr: predict_linear(trunkline_disk_free_bytes[30m], 4 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "At this rate, the disk of {{ $labels.instance }} is full within four hours."
      - alert: TrunklineNoConsumer
        expr: trunkline_destination_depth{kind="queue", destination!~"ActiveMQ.DLQ.*"} > 0
          and trunkline_destination_consumers == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has messages and no consumer."
      - alert: TrunklineQueueStuck
        expr: trunkline_destination_head_age_seconds > 900 and trunkline_destination_consumers > 0
          and increase(trunkline_destination_dequeued_total[15m]) == 0 and trunkline_destination_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nothing leaves {{ $labels.destination }}, though it has consumers. Its /why route names the cause."
      - alert: TrunklineBacklogGrowing
        expr: trunkline_destination_depth > 10000 and deriv(trunkline_destination_depth[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} holds {{ $value }} messages, and grows."
      - alert: TrunklineProducersBlocked
        expr: trunkline_destination_blocked_producers > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} is full, and producers wait."
      - alert: TrunklineLeftPaused
        expr: trunkline_destination_paused == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.destination }} has been paused for an hour."
      - alert: TrunklineDeadLetters
        expr: delta(trunkline_dead_letters[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages have been dead-lettered on {{ $labels.instance }}."
      - alert: TrunklineSubscriptionAbandoned
        expr: trunkline_subscription_depth > 0 and trunkline_subscription_consumers == 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "The subscription {{ $labels.subscription }} of {{ $labels.client_id }} has been unread for a day."
      - alert: TrunklineBranchInDoubt
        expr: trunkline_prepared_branches > 0 and changes(trunkline_prepared_branches[15m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "An XA branch on {{ $labels.instance }} waits for its transaction manager."
      - alert: TrunklineSlowSync
        expr: histogram_quantile(0.99, rate(trunkline_sync_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} takes over 100 ms to sync, which delays every confirmation."
      - alert: TrunklineMemoryHigh
        expr: trunkline_memory_used_bytes / trunkline_memory_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its memory limit, though it pages messages out."
