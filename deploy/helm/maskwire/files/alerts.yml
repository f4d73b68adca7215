# Prometheus alert rules. They expect the workers under the job name maskwire; the chart puts in each release's own.
groups:
  - name: maskwire-flow
    rules:
      - alert: MaskwireNoWorkers
        expr: absent(up{job="maskwire"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker answers, so nothing is published.
          runbook_url: docs/runbook.md#maskwirenoworkers

      # Workers that are cut off from Kafka lose their partitions, and with them the lag that would show it.
      - alert: MaskwireNoPartitions
        expr: count by (job) (up{job="maskwire"} == 1) unless count by (job) (maskwire_partition_lag{job="maskwire"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The workers run, but own no partition.
          runbook_url: docs/runbook.md#maskwirenopartitions

      # A lag of 1 can be a transaction's marker. And partitions take turns while their worker reads a backlog.
      - alert: MaskwirePartitionStalled
        expr: |
          max by (job, topic, partition) (
            maskwire_partition_lag{job="maskwire"} > 1
            and time() - maskwire_partition_last_progress_timestamp_seconds{job="maskwire"} > 180
            unless on (job, instance) (
              maskwire_partition_lag{job="maskwire"} > 1000
              and time() - maskwire_partition_last_progress_timestamp_seconds{job="maskwire"} < 180
            )
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }}:{{ $labels.partition }} has a lag of {{ $value | humanize }} and does not move."
          runbook_url: docs/runbook.md#maskwirepartitionstalled

      - alert: MaskwireCommitStuck
        expr: max by (job) (maskwire_commit_busy_seconds{job="maskwire"}) > 60
        labels: {severity: critical}
        annotations:
          summary: A commit has waited for Kafka for over a minute.
          runbook_url: docs/runbook.md#maskwirecommitstuck

      # A worker knows the lag only from its last fetch, so one that is cut off can show none.
      - alert: MaskwireNoEvents
        expr: |
          sum by (job) (rate(maskwire_events_total{job="maskwire"}[5m])) == 0
          and sum by (job) (increase(maskwire_events_total{job="maskwire"}[1d])) > 50000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A busy stream has had no event for 10 minutes.
          runbook_url: docs/runbook.md#maskwirenoevents

      # Two owners may both report a partition while it changes hands.
      - record: job:maskwire_partition_lag:sum
        expr: sum by (job) (max by (job, topic, partition) (maskwire_partition_lag{job="maskwire"}))

      - alert: MaskwireFallingBehind
        expr: |
          job:maskwire_partition_lag:sum{job="maskwire"} > 10000
          and deriv(job:maskwire_partition_lag:sum{job="maskwire"}[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The lag is {{ $value | humanize }} and does not shrink.
          runbook_url: docs/runbook.md#maskwirefallingbehind

  - name: maskwire-workers
    rules:
      - alert: MaskwireWorkerDown
        expr: up{job="maskwire"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook_url: docs/runbook.md#maskwireworkerdown

      - alert: MaskwireWorkerRestarting
        expr: changes(process_start_time_seconds{job="maskwire"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes."
          runbook_url: docs/runbook.md#maskwireworkerrestarting

      - alert: MaskwireTaggerSlow
        expr: max_over_time(maskwire_tagger_busy_seconds{job="maskwire"}[10m]) > 30
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} spent {{ $value | humanizeDuration }} or more on one batch."
          runbook_url: docs/runbook.md#maskwiretaggerslow

      # Longer than a rollout, in which both are routine.
      - alert: MaskwireGroupUnstable
        expr: |
          max by (job) (increase(maskwire_rebalances_total{job="maskwire"}[5m])) > 5
          or max by (job) (increase(maskwire_aborts_total{job="maskwire"}[5m])) > 2
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The group keeps rebalancing, or its transactions keep being aborted.
          runbook_url: docs/runbook.md#maskwiregroupunstable

      # A worker has a series for each of its topics' policies, so this asks whether every worker has each.
      - alert: MaskwireMixedVersions
        expr: |
          min by (job) (count by (job, version, model, policy) (maskwire_info{job="maskwire"}))
          < count by (job) (count by (job, instance) (maskwire_info{job="maskwire"}))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The workers differ in version, model or policy.
          runbook_url: docs/runbook.md#maskwiremixedversions

  - name: maskwire-results
    rules:
      - alert: MaskwireDeadLetters
        expr: |
          sum by (job) (rate(maskwire_events_total{job="maskwire", outcome="dead-letter"}[10m]))
          / sum by (job) (rate(maskwire_events_total{job="maskwire"}[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are dead letters."
          runbook_url: docs/runbook.md#maskwiredeadletters

      - alert: MaskwireManyHeld
        expr: |
          sum by (job) (rate(maskwire_events_total{job="maskwire", outcome="held"}[10m]))
          / sum by (job) (rate(maskwire_events_total{job="maskwire"}[10m])) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are held for review."
          runbook_url: docs/runbook.md#maskwiremanyheld

      - alert: MaskwireHoldCapReached
        expr: sum by (job) (rate(maskwire_unsure_published_total{job="maskwire", reason="over-cap"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Unsure events are published without review, with every doubtful word masked.
          runbook_url: docs/runbook.md#maskwireholdcapreached

      - alert: MaskwireReviewsExpiring
        expr: sum by (job) (increase(maskwire_verdicts_total{job="maskwire", action="expire", outcome!="skipped"}[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: Held events expire before anyone reviews them.
          runbook_url: docs/runbook.md#maskwirereviewsexpiring

      - record: job:maskwire_entities_per_event:ratio_rate1h
        expr: |
          sum by (job) (rate(maskwire_entities_total{job="maskwire"}[1h]))
          / (sum by (job) (rate(maskwire_events_total{job="maskwire", outcome="published"}[1h])) > 1)

      # The one sign of a leak that metrics can give. A day back, since traffic differs by the hour.
      - alert: MaskwireFewerEntities
        expr: |
          job:maskwire_entities_per_event:ratio_rate1h{job="maskwire"}
          / job:maskwire_entities_per_event:ratio_rate1h{job="maskwire"} offset 1d < 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Entities per event are at {{ $value | humanizePercentage }} of yesterday's.
          runbook_url: docs/runbook.md#maskwirefewerentities
