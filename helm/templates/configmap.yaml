{{- if .Values.config.inline }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tika-sizer.metadata" . | nindent 2 }}
data:
  {{ .Values.config.key | default (include "tika-sizer.configFile" .) | quote }}: {{ toJson .Values.config.inline }}
{{- end }}
