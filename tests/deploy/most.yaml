# On top of least.yaml: every part of the chart.
image: {pullSecrets: [pull]}
kafka:
  tls: {enabled: true, caSecret: kafka-ca, clientSecret: kafka-client}
  sasl: {mechanism: SCRAM-SHA-512, existingSecret: kafka-user}
topics: {input: [sms, chat], create: true}
config: |
  [batch]
  max_tokens = 1000000

  [detect]
  allow_file = "brands.txt"
files:
  brands.txt: |
    Maskwire
env: [{name: MASKWIRE_QUEUE__ON_EXPIRY, value: drop}]
volumes: [{name: model, persistentVolumeClaim: {claimName: model}}]
volumeMounts: [{name: model, mountPath: /model}]
worker:
  podAnnotations: {team: data}
  nodeSelector: {pool: gpu}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
gpu: {enabled: true, runtimeClassName: nvidia}
autoscaling: {enabled: true, partitions: 6, lagPerReplica: 1000000}
review:
  enabled: true
  existingSecret: reviewers
  tokensFile: true
  ingress: {host: review.example.org, tlsSecret: review-tls, className: public}
monitoring: {enabled: true, dashboard: true, labels: {release: prometheus}, runbookUrl: "https://example.org/runbook"}
