{{- define "tika-sizer.name" -}}
{{- .Values.nameOverride | default "tika" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "tika-sizer.uncutName" -}}
{{- $app := .Values.nameOverride | default "tika" -}}
{{- .Values.fullnameOverride | default (contains $app .Release.Name | ternary .Release.Name (print .Release.Name "-" $app)) -}}
{{- end }}

{{/* The name of every resource. The two charts cut a long one differently, and neither may rename a release. */}}
{{- define "tika-sizer.fullname" -}}
{{- include "tika-sizer.uncutName" . | trunc (.Values.officialDefaults | default false | ternary 63 58) | trimSuffix "-" -}}
{{- end }}

{{- define "tika-sizer.configMapName" -}}
{{- if .Values.officialDefaults }}tika-config{{ else }}{{ include "tika-sizer.fullname" . }}{{ end -}}
{{- end }}

{{- define "tika-sizer.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end }}

{{- define "tika-sizer.selector" -}}
app.kubernetes.io/name: {{ include "tika-sizer.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Tells this chart's pods from the official chart's, which have the same selector. */}}
{{- define "tika-sizer.sizedLabel" -}}
tika-sizer/sized: "true"
{{- end }}

{{/* The label that the NetworkPolicy lets in. */}}
{{- define "tika-sizer.clientLabel" -}}
{{ print (include "tika-sizer.fullname" .) "-client" | quote }}: "true"
{{- end }}

{{/* Takes a list: the root, and optionally the object's `name`, `labels` and `annotations`. */}}
{{- define "tika-sizer.metadata" -}}
{{- $root := first . -}}
{{- $own := rest . | first | default dict -}}
{{- $labels := include "tika-sizer.selector" $root | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $_ := print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" | set $labels "helm.sh/chart" -}}
name: {{ $own.name | default (include "tika-sizer.fullname" $root) | quote }}
namespace: {{ include "tika-sizer.namespace" $root | quote }}
labels:
  {{- merge $labels ($own.labels | default dict) | toYaml | nindent 2 }}
{{- with $own.annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes image values with a tag. */}}
{{- define "tika-sizer.image" -}}
image: {{ list (print .repository ":" .tag) .digest | compact | join "@" | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
