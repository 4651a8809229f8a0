{{- if .Values.sizer.kubernetesApi }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tika-sizer.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "tika-sizer.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tika-sizer.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
