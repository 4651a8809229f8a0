{{- include "tika-sizer.resolve" . -}}
{{- if .Values.sizer.kubernetesApi }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
rules:
  # The sizer reads only its own pod, but a Deployment's pods have no names to list here.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
