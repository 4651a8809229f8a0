{{- include "tika-sizer.resolve" . -}}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tika-sizer.metadata" (list $ (dict "name" (print (include "tika-sizer.fullname" $) "-dashboard") "labels" .labels)) | nindent 2 }}
data:
  tika-sizer.json: {{ $.Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
{{- end }}
