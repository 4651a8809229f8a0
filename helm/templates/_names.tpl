{{/* The name of every resource, with room for the suffix of the test pod. */}}
{{- define "tika-sizer.fullname" -}}
{{- $name := contains "tika" .Release.Name | ternary .Release.Name (print .Release.Name "-tika") -}}
{{- .Values.fullnameOverride | default $name | trunc 58 | trimSuffix "-" -}}
{{- end }}

{{- define "tika-sizer.selector" -}}
app.kubernetes.io/name: tika
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tika-sizer.metadata" -}}
name: {{ include "tika-sizer.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tika-sizer.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Empty when the pod needs no account of its own. */}}
{{- define "tika-sizer.serviceAccountName" -}}
{{- if .Values.serviceAccountName -}}
{{- .Values.serviceAccountName -}}
{{- else if .Values.sizer.kubernetesApi -}}
{{- include "tika-sizer.fullname" . -}}
{{- end -}}
{{- end }}
