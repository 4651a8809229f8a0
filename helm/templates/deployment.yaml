{{- include "tika-sizer.resolve" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
spec:
  {{- if not (or .Values.autoscaling.enabled (kindIs "invalid" .Values.replicaCount)) }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  {{- if has .Values.handover (list "overlap" "switch") }}
  # Every new pod starts, and none counts as available for a week, so the old ones stay.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}
  minReadySeconds: 604800
  progressDeadlineSeconds: 604801
  {{- else if eq (dig "type" "" (.Values.strategy | default dict)) "Recreate" }}
  strategy: {type: Recreate}
  {{- else if .Values.strategy }}
  strategy: {{ toJson .Values.strategy }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tika-sizer.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tika-sizer.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
        {{- if .Values.officialDefaults }}
        {{- include "tika-sizer.sizedLabel" . | nindent 8 }}
        {{- end }}
      annotations:
        kubectl.kubernetes.io/default-container: tika
        {{- with .Values.config.inline }}
        checksum/config: {{ sha256sum . | quote }}
        {{- end }}
        {{- with .Values.additionalConfigs }}
        checksum/files: {{ toJson . | sha256sum | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- if eq .Values.sizer.mode "sidecar" }}
      # Lets the sidecar read the limits that are enforced on Tika through /proc, and guard its processes.
      shareProcessNamespace: true
      {{- end }}
      {{- with .Values.serviceAccount.name }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- if kindIs "bool" .Values.automountServiceAccountToken }}
      automountServiceAccountToken: {{ .Values.automountServiceAccountToken }}
      {{- end }}
      {{- if not .Values.officialDefaults }}
      enableServiceLinks: false
      {{- end }}
      {{- if not (kindIs "invalid" .Values.terminationGracePeriodSeconds) }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- else if include "tika-sizer.drains" . }}
      terminationGracePeriodSeconds: {{ (include "tika-sizer.drainSeconds" . | fromYaml).all | int }}
      {{- end }}
      securityContext:
        {{- .Values.podSecurityContext | default dict | toYaml | nindent 8 }}
      initContainers:
        - {{ include "tika-sizer.sizerContainer" . | indent 10 | trim }}
        {{- range .Values.extraInitContainers }}
        - {{ toJson . }}
        {{- end }}
      containers:
        - {{ include "tika-sizer.tikaContainer" . | indent 10 | trim }}
        {{- range .Values.extraContainers }}
        - {{ toJson . }}
        {{- end }}
      volumes:
        {{- include "tika-sizer.volumes" . | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
