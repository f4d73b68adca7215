# For `promtool test rules`. Each alert has a case that fires, and a near miss.
rule_files: [../../deploy/helm/maskwire/files/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one worker stops, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="maskwire", instance="a"}', values: 0x30}
      - {series: 'up{job="maskwire", instance="b"}', values: 1x14 stale}
      - {series: 'up{job="other", instance="c"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: MaskwireWorkerDown}
      - eval_time: 10m
        alertname: MaskwireWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire, instance: a}
            exp_annotations: {summary: a does not answer., runbook_url: docs/runbook.md#maskwireworkerdown}
      - {eval_time: 14m, alertname: MaskwireNoWorkers}
      - eval_time: 18m
        alertname: MaskwireNoWorkers
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker answers, so nothing is published.
              runbook_url: docs/runbook.md#maskwirenoworkers

  - name: a spare worker is idle, then the brokers go
    interval: 1m
    input_series:
      - {series: 'up{job="maskwire", instance="a"}', values: 1x20}
      - {series: 'up{job="maskwire", instance="spare"}', values: 1x20}
      - {series: 'maskwire_partition_lag{job="maskwire", instance="a", topic="sms", partition="0"}', values: 0x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: MaskwireNoPartitions}
      - eval_time: 15m
        alertname: MaskwireNoPartitions
        exp_alerts:
          - exp_labels: {severity: critical, job: maskwire}
            exp_annotations:
              summary: The workers run, but own no partition.
              runbook_url: docs/runbook.md#maskwirenopartitions

  - name: partition 0 is stuck, 1 is idle behind a marker, 2 is busy, and 3 wakes after a quiet spell
    interval: 1m
    input_series:
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="0"}', values: 40x10}
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="1"}', values: 1x10}
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="2"}', values: 200x10}
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="3"}', values: 0x9 30}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="0"}', values: 0x10}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="1"}', values: 0x10}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="2"}', values: 0+60x10}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="3"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: MaskwirePartitionStalled}
      - eval_time: 10m
        alertname: MaskwirePartitionStalled
        exp_alerts:
          - exp_labels: {severity: critical, job: maskwire, topic: sms, partition: "0"}
            exp_annotations:
              summary: sms:0 has a lag of 40 and does not move.
              runbook_url: docs/runbook.md#maskwirepartitionstalled

  - name: a partition waits for its turn in a backlog
    interval: 1m
    input_series:
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="0"}', values: 90000x10}
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="1"}', values: 90000-5000x10}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="0"}', values: 0x10}
      - {series: 'maskwire_partition_last_progress_timestamp_seconds{job="maskwire", topic="sms", partition="1"}', values: 0+60x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: MaskwirePartitionStalled}

  - name: a commit waits for the brokers
    interval: 1m
    input_series:
      - {series: 'maskwire_commit_busy_seconds{job="maskwire", instance="a"}', values: 0 0.02 40 100}
    alert_rule_test:
      - {eval_time: 2m, alertname: MaskwireCommitStuck}
      - eval_time: 3m
        alertname: MaskwireCommitStuck
        exp_alerts:
          - exp_labels: {severity: critical, job: maskwire}
            exp_annotations:
              summary: A commit has waited for Kafka for over a minute.
              runbook_url: docs/runbook.md#maskwirecommitstuck

  - name: a busy stream stops
    interval: 1m
    input_series:
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="published"}', values: 0+6000x10 60000x10}
    alert_rule_test:
      - {eval_time: 16m, alertname: MaskwireNoEvents}
      - eval_time: 21m
        alertname: MaskwireNoEvents
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: A busy stream has had no event for 10 minutes.
              runbook_url: docs/runbook.md#maskwirenoevents

  - name: a quiet stream pauses, and its workers each have two policies
    interval: 1m
    input_series:
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="published"}', values: 0+6x10 60x25}
      - {series: 'maskwire_info{job="maskwire", instance="a", version="1", model="m", policy="p", device="cpu"}', values: 1x35}
      - {series: 'maskwire_info{job="maskwire", instance="a", version="1", model="m", policy="q", device="cpu"}', values: 1x35}
      - {series: 'maskwire_info{job="maskwire", instance="b", version="1", model="m", policy="p", device="cpu"}', values: 1x35}
      - {series: 'maskwire_info{job="maskwire", instance="b", version="1", model="m", policy="q", device="cpu"}', values: 1x35}
    alert_rule_test:
      - {eval_time: 35m, alertname: MaskwireNoEvents}
      - {eval_time: 35m, alertname: MaskwireMixedVersions}

  - name: the lag grows, and later shrinks while still large
    interval: 1m
    input_series:
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="0"}', values: 0+1000x30 29500-500x20}
      - {series: 'maskwire_partition_lag{job="maskwire", topic="sms", partition="1"}', values: 500x51}
    alert_rule_test:
      - {eval_time: 20m, alertname: MaskwireFallingBehind}
      - eval_time: 30m
        alertname: MaskwireFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: The lag is 30.5k and does not shrink.
              runbook_url: docs/runbook.md#maskwirefallingbehind
      - {eval_time: 45m, alertname: MaskwireFallingBehind}

  - name: a crashes again and again after a slow batch, and b is rolled once
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="maskwire", instance="a"}', values: 0x3 200x3 450x3 700x3}
      - {series: 'process_start_time_seconds{job="maskwire", instance="b"}', values: 0x7 450x7}
      - {series: 'maskwire_tagger_busy_seconds{job="maskwire", instance="a"}', values: 0 0 0 55 0x11}
      - {series: 'maskwire_tagger_busy_seconds{job="maskwire", instance="b"}', values: 2x15}
    alert_rule_test:
      - {eval_time: 11m, alertname: MaskwireWorkerRestarting}
      - eval_time: 12m
        alertname: MaskwireWorkerRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire, instance: a}
            exp_annotations:
              summary: a has restarted 3 times in 30 minutes.
              runbook_url: docs/runbook.md#maskwireworkerrestarting
      - eval_time: 6m
        alertname: MaskwireTaggerSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire, instance: a}
            exp_annotations:
              summary: a spent 55s or more on one batch.
              runbook_url: docs/runbook.md#maskwiretaggerslow
      - {eval_time: 15m, alertname: MaskwireTaggerSlow}

  - name: a rollout of ten minutes
    interval: 1m
    input_series:
      - {series: 'maskwire_rebalances_total{job="maskwire", instance="a"}', values: 0+4x10 40x30}
      - {series: 'maskwire_aborts_total{job="maskwire", instance="a"}', values: 0+1x10 10x30}
      - {series: 'maskwire_info{job="maskwire", instance="a", version="1", model="old", policy="p", device="cpu"}', values: 1x10 stale}
      - {series: 'maskwire_info{job="maskwire", instance="b", version="1", model="new", policy="p", device="cpu"}', values: 1x40}
      - {series: 'maskwire_info{job="maskwire", instance="c", version="1", model="new", policy="p", device="cuda"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 12m, alertname: MaskwireGroupUnstable}
      - {eval_time: 25m, alertname: MaskwireGroupUnstable}
      - {eval_time: 10m, alertname: MaskwireMixedVersions}
      - {eval_time: 35m, alertname: MaskwireMixedVersions}

  - name: a rollout that never ends
    interval: 1m
    input_series:
      - {series: 'maskwire_rebalances_total{job="maskwire", instance="a"}', values: 0+4x30}
      - {series: 'maskwire_info{job="maskwire", instance="a", version="1", model="m", policy="old", device="cpu"}', values: 1x30}
      - {series: 'maskwire_info{job="maskwire", instance="b", version="1", model="m", policy="new", device="cpu"}', values: 1x30}
    alert_rule_test:
      - &unstable
        eval_time: 25m
        alertname: MaskwireGroupUnstable
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: The group keeps rebalancing, or its transactions keep being aborted.
              runbook_url: docs/runbook.md#maskwiregroupunstable
      - eval_time: 30m
        alertname: MaskwireMixedVersions
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: The workers differ in version, model or policy.
              runbook_url: docs/runbook.md#maskwiremixedversions

  - name: aborts without rebalances
    interval: 1m
    input_series:
      - {series: 'maskwire_aborts_total{job="maskwire", instance="a"}', values: 0+1x30}
    alert_rule_test: [*unstable]

  - name: ordinary traffic, with one burst over the cap
    interval: 1m
    input_series:
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="published"}', values: 0+895x40}
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="held"}', values: 0+100x40}
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="dead-letter"}', values: 0+5x40}
      - {series: 'maskwire_unsure_published_total{job="maskwire", reason="copied"}', values: 0+50x40}
      - {series: 'maskwire_unsure_published_total{job="maskwire", reason="over-cap"}', values: 0x30 500x9}
      - {series: 'maskwire_verdicts_total{job="maskwire", action="approve", outcome="published"}', values: 0+100x40}
      - {series: 'maskwire_verdicts_total{job="maskwire", action="expire", outcome="skipped"}', values: 0+100x40}
    alert_rule_test:
      - {eval_time: 35m, alertname: MaskwireDeadLetters}
      - {eval_time: 35m, alertname: MaskwireManyHeld}
      - {eval_time: 33m, alertname: MaskwireHoldCapReached}
      - {eval_time: 35m, alertname: MaskwireReviewsExpiring}

  - name: traffic of a new kind
    interval: 1m
    input_series:
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="published"}', values: 0+625x40}
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="held"}', values: 0+250x40}
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="dead-letter"}', values: 0+125x40}
      - {series: 'maskwire_unsure_published_total{job="maskwire", reason="over-cap"}', values: 0+50x40}
      - {series: 'maskwire_verdicts_total{job="maskwire", action="expire", outcome="published"}', values: 0+100x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: MaskwireDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: 12.5% of events are dead letters.
              runbook_url: docs/runbook.md#maskwiredeadletters
      - eval_time: 35m
        alertname: MaskwireManyHeld
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: 25% of events are held for review.
              runbook_url: docs/runbook.md#maskwiremanyheld
      - eval_time: 35m
        alertname: MaskwireHoldCapReached
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: Unsure events are published without review, with every doubtful word masked.
              runbook_url: docs/runbook.md#maskwireholdcapreached
      - eval_time: 35m
        alertname: MaskwireReviewsExpiring
        exp_alerts:
          - exp_labels: {severity: info, job: maskwire}
            exp_annotations:
              summary: Held events expire before anyone reviews them.
              runbook_url: docs/runbook.md#maskwirereviewsexpiring
