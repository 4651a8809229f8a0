{{- include "tika-sizer.validate" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tika-sizer.metadata" . | nindent 2 }}
spec:
  {{- if not (kindIs "invalid" .Values.replicaCount) }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tika-sizer.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tika-sizer.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: tika
        {{- with .Values.config.inline }}
        checksum/config: {{ sha256sum . | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- if eq .Values.sizer.mode "sidecar" }}
      # Lets the sidecar read the limits that are enforced on Tika through /proc, and guard its processes.
      shareProcessNamespace: true
      {{- end }}
      {{- with include "tika-sizer.serviceAccountName" . }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- .Values.podSecurityContext | default dict | toYaml | nindent 8 }}
      initContainers:
        - {{ include "tika-sizer.sizerContainer" . | indent 10 | trim }}
      containers:
        - {{ include "tika-sizer.tikaContainer" . | indent 10 | trim }}
        {{- if and (eq .Values.sizer.mode "exec") (include "tika-sizer.metricsPort" .) }}
        - {{ include "tika-sizer.metricsContainer" . | indent 10 | trim }}
        {{- end }}
      volumes:
        {{- include "tika-sizer.volumes" . | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
