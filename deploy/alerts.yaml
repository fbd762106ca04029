# Prometheus rules. Give each application a scrape job of its own, whose name begins with "leat".
groups:
  - name: leat
    rules:
      - alert: LeatNodeDown
        expr: up{job=~"leat.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} does not answer. Its standbys take over its tasks.

      - alert: LeatNoLeader
        expr: max by (job) (leat_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            No node of {{ $labels.job }} leads. See whether they reach Kafka.

      - alert: LeatTaskParked
        expr: leat_task_parked == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            An error has stopped task {{ $labels.task }}. `leat status` shows it.

      - alert: LeatTaskOverDeadLetterLimit
        expr: leat_task_over_dead_letter_limit == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            Task {{ $labels.task }} is paused for its dead letters. See `leat dead-letters`.

      - alert: LeatTaskLeftPaused
        expr: leat_task_paused == 1 unless leat_task_over_dead_letter_limit == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Task {{ $labels.task }} is still paused. `leat resume` lets it go on.

      - alert: LeatTaskBehind
        expr: >-
          leat_task_behind_seconds > 300
          unless (leat_task_paused == 1 or leat_task_parked == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Input has waited over 5 minutes for task {{ $labels.task }}.

      - alert: LeatCopyStale
        expr: >-
          leat_task_staleness_seconds > 300
          unless (leat_task_paused == 1 or leat_task_parked == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The copy of task {{ $labels.task }} on {{ $labels.instance }} is over 5 minutes stale.

      - alert: LeatGlobalTableStale
        expr: leat_global_staleness_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The global table {{ $labels.store }} on {{ $labels.instance }} is over 5 minutes stale.

      - alert: LeatDeadLetters
        expr: sum by (job) (increase(leat_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.job }} has set records aside. See `leat dead-letters`.

      - alert: LeatCommitsSlow
        expr: histogram_quantile(0.99, rate(leat_commit_duration_seconds_bucket[5m])) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Over 1% of the commits on {{ $labels.instance }} take over 2.5 s.

      - alert: LeatChangelogNearRetention
        expr: leat_survivable_outage_seconds < 21600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: >-
            An outage of 6 hours could cost task {{ $labels.task }} its state. Check snapshots and retention.

      # Three quarters of the default erase.deadline.ms.
      - alert: LeatErasureNearDeadline
        expr: leat_erasure_age_seconds > 0.75 * 14 * 86400
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            An erasure in task {{ $labels.task }} nears its deadline. See `leat erase --report`.

      - alert: LeatSinkFailing
        expr: leat_sink_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            The sink {{ $labels.sink }} cannot publish. The log of {{ $labels.instance }} says why.

      - alert: LeatSinkDelayed
        expr: max by (job, sink) (leat_sink_delay_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The sink {{ $labels.sink }} has published nothing for 15 minutes.
