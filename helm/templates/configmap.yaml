{{- include "tika-sizer.resolve" . -}}
{{- if or .Values.config.inline .Values.additionalConfigs }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tika-sizer.metadata" (list $ (dict "name" (include "tika-sizer.configMapName" .))) | nindent 2 }}
data:
  {{- with .Values.config.inline }}
  {{ quote $.Values.config.key }}: {{ toJson . }}
  {{- end }}
  {{- range $name, $text := .Values.additionalConfigs }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
{{- end }}
