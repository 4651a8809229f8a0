{{- include "tika-sizer.resolve" . -}}
{{- if .Values.sizer.kubernetesApi }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "tika-sizer.fullname" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .Values.serviceAccount.name }}
    namespace: {{ include "tika-sizer.namespace" . | quote }}
{{- end }}
