{{- $name := include "maskwire.name" . }}
{{- $worker := list . "worker" }}
# A StatefulSet for its names: a pod's restart aborts the transaction that it left open, and no two live pods share one.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $worker | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.worker.replicas }}
  {{- end }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  # A worker is ready before it has been given partitions. This lets the group settle before a rollout goes on.
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "maskwire.selector" $worker | nindent 6 }}
  template:
    metadata: {{- include "maskwire.podMetadata" $worker | nindent 6 }}
    spec:
      {{- include "maskwire.pod" $worker | nindent 6 }}
      terminationGracePeriodSeconds: {{ int .Values.worker.terminationGracePeriodSeconds }}
      {{- if and .Values.gpu.enabled .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ quote .Values.gpu.runtimeClassName }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "maskwire.selector" $worker | nindent 14 }}
      containers:
        - name: worker
          {{- include "maskwire.container" . | nindent 10 }}
          # Flags and not variables, so that a command run in the pod takes neither the worker's name nor its port.
          args:
            - run
            - --instance={{ .Release.Namespace }}.$(POD_NAME)
            - --http-port=9464
            {{- if .Values.gpu.enabled }}
            - --processes={{ int .Values.gpu.processes }}
            {{- end }}
            {{- if .Values.topics.create }}
            - --create-topics
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: MASKWIRE_DEVICE, value: {{ ternary "cuda" "cpu" .Values.gpu.enabled }}}
            # Without a CPU limit, the worker would count the node's cores.
            - {name: MASKWIRE_TAGGER__THREADS, value: {{ int .Values.worker.threads | quote }}}
            {{- include "maskwire.env" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # It fails on a hung tagger. A restart would not help in a broker outage, so it does not fail then.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          {{- $resources := .Values.worker.resources }}
          {{- if .Values.gpu.enabled }}
          {{- $gpu := dict .Values.gpu.resource 1 }}
          {{- $resources = mergeOverwrite (deepCopy .Values.gpu.resources) (dict "requests" $gpu "limits" $gpu) }}
          {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $worker | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "maskwire.selector" $worker | nindent 4 }}
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "maskwire.labels" $worker | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.worker.maxUnavailable }}
  # Workers that cannot start, as in a broker outage, must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "maskwire.selector" $worker | nindent 6 }}
