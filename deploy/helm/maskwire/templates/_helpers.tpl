{{/* Short enough for a StatefulSet's revision label, and for the suffixes here. */}}
{{- define "maskwire.name" -}}
{{- $name := ternary .Release.Name (printf "%s-maskwire" .Release.Name) (contains "maskwire" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{/* The two below take (list $ COMPONENT). */}}
{{- define "maskwire.selector" -}}
app.kubernetes.io/name: maskwire
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "maskwire.labels" -}}
{{ include "maskwire.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* A pod's metadata. The checksum makes a change of settings roll the pods. Takes (list $ COMPONENT). */}}
{{- define "maskwire.podMetadata" -}}
{{- $values := (first .).Values -}}
labels: {{- include "maskwire.labels" . | nindent 2 }}
annotations:
  checksum/config: {{ list $values.config $values.files | toJson | sha256sum | quote }}
  {{- with (get $values (last .)).podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* What the worker's and the review page's pods share. Takes (list $ COMPONENT). */}}
{{- define "maskwire.pod" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
# A Service named maskwire-* would set MASKWIRE_* variables, which are read as settings.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (get $values (last .)) "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
volumes:
  # In memory, so that nothing derived from messages reaches the node's disk.
  - name: tmp
    emptyDir: {medium: Memory}
  - name: config
    configMap: {name: {{ include "maskwire.name" $root }}}
  - name: secrets
    projected:
      defaultMode: 288  # 0440
      sources:
        - secret:
            name: {{ quote $values.existingSecret }}
            items: [{key: secret, path: secret}]
        {{- with $values.kafka.tls.caSecret }}
        - secret:
            name: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- with $values.kafka.tls.clientSecret }}
        - secret:
            name: {{ quote . }}
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        {{- end }}
        {{- if and (eq (last .) "review") $values.review.tokensFile }}
        - secret:
            name: {{ quote $values.review.existingSecret }}
            items: [{key: tokens, path: tokens}]
        {{- end }}
  {{- with $values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "maskwire.container" -}}
{{- $tag := .Values.image.tag | default (printf "%s-%s" .Chart.AppVersion (ternary "gpu" "cpu" .Values.gpu.enabled)) -}}
image: {{ printf "%s:%s" .Values.image.repository $tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
# The error that it exited with then shows in `kubectl describe pod`.
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: config, mountPath: /etc/maskwire, readOnly: true}
  - {name: secrets, mountPath: /run/maskwire, readOnly: true}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Variables and not flags, so that `kubectl exec POD -- maskwire status` has the same settings. */}}
{{- define "maskwire.env" -}}
{{- $kafka := .Values.kafka -}}
{{- if and (not $kafka.tls.enabled) (or $kafka.tls.caSecret $kafka.tls.clientSecret) }}
{{- fail "kafka.tls names a Secret, but kafka.tls.enabled is false" }}
{{- end }}
{{- if ne (empty $kafka.sasl.mechanism) (empty $kafka.sasl.existingSecret) }}
{{- fail "set both kafka.sasl.mechanism and kafka.sasl.existingSecret, or neither" }}
{{- end -}}
- {name: MASKWIRE_CONFIG, value: /etc/maskwire/maskwire.toml}
- {name: MASKWIRE_SECRET_FILE, value: /run/maskwire/secret}
- {name: MASKWIRE_BOOTSTRAP_SERVERS, value: {{ quote $kafka.bootstrapServers }}}
- {name: MASKWIRE_GROUP, value: {{ quote $kafka.group }}}
- {name: MASKWIRE_INPUT, value: {{ join "," .Values.topics.input | quote }}}
- {name: MASKWIRE_OUTPUT, value: {{ quote .Values.topics.output }}}
- {name: MASKWIRE_REVIEW, value: {{ quote .Values.topics.review }}}
- {name: MASKWIRE_DEAD_LETTER, value: {{ quote .Values.topics.deadLetter }}}
{{- if or $kafka.tls.enabled $kafka.sasl.mechanism }}
- name: MASKWIRE_KAFKA__SECURITY_PROTOCOL
  value: {{ if $kafka.sasl.mechanism }}sasl_{{ end }}{{ ternary "ssl" "plaintext" $kafka.tls.enabled }}
{{- end }}
{{- if $kafka.tls.caSecret }}
- {name: MASKWIRE_KAFKA__SSL_CA_LOCATION, value: /run/maskwire/ca.crt}
{{- end }}
{{- if $kafka.tls.clientSecret }}
- {name: MASKWIRE_KAFKA__SSL_CERTIFICATE_LOCATION, value: /run/maskwire/tls.crt}
- {name: MASKWIRE_KAFKA__SSL_KEY_LOCATION, value: /run/maskwire/tls.key}
{{- end }}
{{- with $kafka.sasl.mechanism }}
- {name: MASKWIRE_KAFKA__SASL_MECHANISM, value: {{ . }}}
{{- range list "username" "password" }}
- name: MASKWIRE_KAFKA__SASL_{{ upper . }}
  valueFrom:
    secretKeyRef: {name: {{ quote $kafka.sasl.existingSecret }}, key: {{ . }}}
{{- end }}
{{- end }}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
