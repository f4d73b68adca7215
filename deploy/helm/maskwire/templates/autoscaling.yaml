{{- if .Values.autoscaling.enabled }}
{{- $name := include "maskwire.name" . }}
{{- $scaling := .Values.autoscaling }}
{{- $kafka := .Values.kafka }}
{{- $authenticates := or $kafka.sasl.mechanism $kafka.tls.caSecret $kafka.tls.clientSecret }}
{{- if not $scaling.partitions }}
{{- fail "autoscaling.partitions is required: the partition count of the input topic that has the most" }}
{{- end }}
{{- $most := min $scaling.maxReplicas $scaling.partitions }}
{{- if gt (int64 $scaling.minReplicas) $most }}
{{- fail "autoscaling.minReplicas is above maxReplicas or partitions" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" (list . "worker") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}}
  minReplicaCount: {{ int $scaling.minReplicas }}
  maxReplicaCount: {{ $most }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Enough workers have no lag, which reads as too many. So they leave slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    {{- range .Values.topics.input }}
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $kafka.bootstrapServers }}
        consumerGroup: {{ quote $kafka.group }}
        topic: {{ quote . }}
        offsetResetPolicy: earliest
        lagThreshold: {{ int $scaling.lagPerReplica | quote }}
        # Workers commit past transaction markers, so any lag is worth a worker.
        activationLagThreshold: "0"
        {{- if $kafka.tls.enabled }}
        tls: enable
        {{- end }}
        {{- with $kafka.sasl.mechanism }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") . }}
        {{- end }}
      {{- if $authenticates }}
      authenticationRef: {name: {{ $name }}}
      {{- end }}
    {{- end }}
{{- if $authenticates }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" (list . "worker") | nindent 4 }}
spec:
  secretTargetRef:
    {{- with $kafka.sasl.existingSecret }}
    - {parameter: username, name: {{ quote . }}, key: username}
    - {parameter: password, name: {{ quote . }}, key: password}
    {{- end }}
    {{- with $kafka.tls.caSecret }}
    - {parameter: ca, name: {{ quote . }}, key: ca.crt}
    {{- end }}
    {{- with $kafka.tls.clientSecret }}
    - {parameter: cert, name: {{ quote . }}, key: tls.crt}
    - {parameter: key, name: {{ quote . }}, key: tls.key}
    {{- end }}
{{- end }}
{{- end }}
