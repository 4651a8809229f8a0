{{- include "tika-sizer.resolve" . -}}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tika-sizer.metadata" (list $ .Values.serviceAccount) | nindent 2 }}
{{- if not .Values.officialDefaults }}
automountServiceAccountToken: false
{{- end }}
{{- end }}
