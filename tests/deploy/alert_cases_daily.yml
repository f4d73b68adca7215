# Cases that span over a day, evaluated less often than those of alert_cases.yml to stay quick.
rule_files: [../../deploy/helm/maskwire/files/alerts.yml]
evaluation_interval: 30m

tests:
  - name: after 26 hours, a policy change leaves the text unexamined
    interval: 10m
    input_series:
      - {series: 'maskwire_events_total{job="maskwire", topic="sms", outcome="published"}', values: 0+1000x170}
      - {series: 'maskwire_entities_total{job="maskwire", label="PERSON"}', values: 0+1500x156 234000x13}
      - {series: 'maskwire_entities_total{job="maskwire", label="PHONE"}', values: 0+500x170}
    alert_rule_test:
      - {eval_time: 26h, alertname: MaskwireFewerEntities}
      - eval_time: 27h30m
        alertname: MaskwireFewerEntities
        exp_alerts:
          - exp_labels: {severity: warning, job: maskwire}
            exp_annotations:
              summary: Entities per event are at 25% of yesterday's.
              runbook_url: docs/runbook.md#maskwirefewerentities
