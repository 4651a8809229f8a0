{{/* What follows from the values. A yes or no is "true" or empty. */}}

{{/* The stock tag, without a digest. */}}
{{- define "tika-sizer.tikaVersion" -}}
{{- .Values.sizer.tikaVersion | default .Values.image.tag | splitList "@" | first -}}
{{- end }}

{{- define "tika-sizer.isTika3" -}}
{{- if regexMatch `^3([.-]|$)` (include "tika-sizer.tikaVersion" .) }}true{{ end -}}
{{- end }}

{{- define "tika-sizer.hasOcr" -}}
{{- if contains "-full" (include "tika-sizer.tikaVersion" .) }}true{{ end -}}
{{- end }}

{{- define "tika-sizer.hasConfig" -}}
{{- with .Values.config }}{{ if or .inline .existingConfigMap .existingSecret }}true{{ end }}{{ end -}}
{{- end }}

{{- define "tika-sizer.configFile" -}}
tika-config.{{ if include "tika-sizer.isTika3" . }}xml{{ else }}json{{ end }}
{{- end }}

{{/* Which of cpu and memory have a limit, joined by a comma. To Kubernetes, 0 is no limit. */}}
{{- define "tika-sizer.declaredLimits" -}}
{{- $declared := list -}}
{{- range $name := list "cpu" "memory" -}}
{{- if dig "limits" $name "" ($.Values.resources | default dict) | toString | regexMatch "[1-9]" -}}
{{- $declared = append $declared $name -}}
{{- end -}}
{{- end -}}
{{- join "," $declared -}}
{{- end }}

{{/* Refuses the combinations that the schema cannot explain. */}}
{{- define "tika-sizer.validate" -}}
{{- $version := include "tika-sizer.tikaVersion" . -}}
{{- if not .Values.image.tag -}}
{{- fail "image.tag is empty: name the Tika version to run" -}}
{{- end -}}
{{- if not (regexMatch `^(latest|[3-9](\.[0-9]+)*)(-.+)?$` $version) -}}
{{- fail (printf "%q is not a tag of Tika 3 or later: set sizer.tikaVersion to the stock tag that the image is built on, such as 4.1.0-full" $version) -}}
{{- end -}}
{{- with .Values.config -}}
{{- if gt (list .inline .existingConfigMap .existingSecret | compact | len) 1 -}}
{{- fail "set only one of config.inline, config.existingConfigMap and config.existingSecret" -}}
{{- end -}}
{{- end -}}
{{- if and .Values.sizer.kubernetesApi (eq .Values.sizer.mode "exec") -}}
{{- fail "sizer.kubernetesApi needs sizer.mode sidecar or init: exec runs the static program, which has no API client" -}}
{{- end -}}
{{- if and .Values.sizer.recycleForks (ne .Values.sizer.mode "sidecar") -}}
{{- fail "sizer.recycleForks needs sizer.mode sidecar: no other mode keeps running" -}}
{{- end -}}
{{- if and (eq .Values.sizer.mode "sidecar") (semverCompare "<1.29-0" .Capabilities.KubeVersion.Version) -}}
{{- fail "sizer.mode sidecar needs Kubernetes 1.29 or later: use exec or init" -}}
{{- end -}}
{{- end }}
