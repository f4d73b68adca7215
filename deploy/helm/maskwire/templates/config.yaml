apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "maskwire.name" . }}
  labels: {{- include "maskwire.labels" (list . "config") | nindent 4 }}
data: {{- merge (dict "maskwire.toml" .Values.config) .Values.files | toYaml | nindent 2 }}
