{{- include "tika-sizer.resolve" . -}}
{{- with .Values.metrics.podMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "tika-sizer.metadata" (list $ .) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tika-sizer.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: {{ .interval | default "30s" | quote }}}
{{- end }}
{{- end }}
