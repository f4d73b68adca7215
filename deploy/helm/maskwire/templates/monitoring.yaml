{{- $name := include "maskwire.name" . }}
{{- $labels := merge (include "maskwire.labels" (list . "monitoring") | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.enabled }}
{{- $job := printf "%s/%s" .Release.Namespace $name }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "maskwire.selector" (list . "worker") | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      relabelings:
        - {targetLabel: job, replacement: {{ quote $job }}}
        - {targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
# Each release watches its own job.
{{- $rules := .Files.Get "files/alerts.yml" | replace `job="maskwire"` (printf "job=%q" $job) }}
{{- with .Values.monitoring.runbookUrl }}
{{- $rules = replace "docs/runbook.md" . $rules }}
{{- end }}
spec: {{- $rules | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  maskwire.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
