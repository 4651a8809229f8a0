{{- if and .Values.sizer.kubernetesApi (not .Values.serviceAccountName) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tika-sizer.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
