{{- include "tika-sizer.resolve" . -}}
{{- with .Values.podDisruptionBudget }}
{{- if .enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tika-sizer.selector" $ | nindent 6 }}
  {{- if kindIs "invalid" .minAvailable }}
  maxUnavailable: {{ dig "maxUnavailable" 1 . | toJson }}
  {{- else }}
  minAvailable: {{ toJson .minAvailable }}
  {{- end }}
{{- end }}
{{- end }}
