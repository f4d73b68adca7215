# The chart takes no secret as a value. Each `existingSecret` names a Secret in the release's namespace.

image:
  repository: ""          # required: where you pushed the image of deploy/Dockerfile
  tag: ""                 # default: VERSION-cpu, or VERSION-gpu
  pullPolicy: IfNotPresent
  pullSecrets: []         # names of Secrets

existingSecret: ""        # required; its key `secret` is the key of all pseudonyms

kafka:
  bootstrapServers: ""    # required; KEDA connects from its own namespace, so use full names
  group: maskwire
  tls:
    enabled: false
    caSecret: ""          # key `ca.crt`; default: the image's authorities
    clientSecret: ""      # keys `tls.crt` and `tls.key`, for mutual TLS
  sasl:
    mechanism: ""         # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
    existingSecret: ""    # keys `username` and `password`

topics:                   # the four names are required
  input: []
  output: ""
  review: ""
  deadLetter: ""
  create: false           # make the missing output, review and dead-letter topics

config: ""                # other settings and the policy, as TOML: --set-file config=maskwire.toml
files: {}                 # name: text; they lie beside the TOML, for `allow_file` and `deny_files`
env: []                   # more variables, as in a container: a Schema Registry's password, say
volumes: []               # with volumeMounts: a model of your own, or lists that are secret
volumeMounts: []

worker:
  replicas: 2             # unless autoscaling is enabled
  resources:
    requests: {cpu: 1, memory: 512Mi}
    limits: {memory: 2Gi} # with room for `maskwire check` or `replay` beside the worker
  threads: 1              # for tagging; match it to the CPU request
  terminationGracePeriodSeconds: 30
  maxUnavailable: 1       # the disruption budget
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

gpu:
  enabled: false
  resource: nvidia.com/gpu
  runtimeClassName: ""
  processes: 3            # they feed one more process, which owns the GPU; with Kafka's, that is processes + 2 cores
  resources:              # in place of worker.resources
    requests: {cpu: 5, memory: 8Gi}
    limits: {memory: 12Gi}

autoscaling:              # needs KEDA
  enabled: false
  partitions: 0           # required: those of the input topic that has the most
  minReplicas: 1          # at 0, verdicts and expiry wait for the next worker
  maxReplicas: 12         # and never more than the partitions
  lagPerReplica: 2000

review:
  enabled: false
  existingSecret: ""      # key `token`; or key `tokens`, if tokensFile is true
  tokensFile: false       # a line NAME:TOKEN for each reviewer
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  ingress:
    host: ""              # none if empty
    tlsSecret: ""         # required with a host: the page shows raw data
    className: ""
    annotations: {}

monitoring:
  enabled: false          # a PodMonitor and a PrometheusRule; needs the Prometheus Operator
  labels: {}              # what your Prometheus selects them by
  runbookUrl: ""          # where you serve docs/runbook.md
  dashboard: false        # a ConfigMap for Grafana's sidecar; one release is enough
