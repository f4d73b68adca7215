{{- if .Values.review.enabled }}
{{- $name := printf "%s-review" (include "maskwire.name" .) }}
{{- $review := list . "review" }}
{{- if not .Values.review.existingSecret }}
{{- fail "review.existingSecret is required: the page shows raw data" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $review | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "maskwire.selector" $review | nindent 6 }}
  template:
    metadata: {{- include "maskwire.podMetadata" $review | nindent 6 }}
    spec:
      {{- include "maskwire.pod" $review | nindent 6 }}
      containers:
        - name: review
          {{- include "maskwire.container" . | nindent 10 }}
          args: [review, --host=0.0.0.0, --port=8080]
          env:
            - {name: MASKWIRE_DEVICE, value: cpu}
            {{- if .Values.review.tokensFile }}
            - {name: MASKWIRE_REVIEW_TOKENS_FILE, value: /run/maskwire/tokens}
            {{- else }}
            - name: MASKWIRE_REVIEW_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.review.existingSecret }}, key: token}
            {{- end }}
            {{- include "maskwire.env" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.review.resources | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $review | nindent 4 }}
spec:
  selector: {{- include "maskwire.selector" $review | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- $ingress := .Values.review.ingress }}
{{- if $ingress.host }}
{{- if not $ingress.tlsSecret }}
{{- fail "review.ingress.tlsSecret is required: the page shows raw data" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $review | nindent 4 }}
  annotations: {{- toYaml $ingress.annotations | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      secretName: {{ quote $ingress.tlsSecret }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: http}}
{{- end }}
{{- end }}
