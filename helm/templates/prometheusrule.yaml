{{- include "tika-sizer.resolve" . -}}
{{- with .Values.metrics.rules }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tika-sizer.metadata" (list $ .) | nindent 2 }}
spec:
  {{- $.Files.Get "monitoring/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
