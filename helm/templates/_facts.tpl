{{/* What follows from the values. A yes or no is "true" or empty. */}}

{{/* The stock tag, without a digest. */}}
{{- define "tika-sizer.tikaVersion" -}}
{{- .Values.sizer.tikaVersion | default .Values.image.tag | splitList "@" | first -}}
{{- end }}

{{- define "tika-sizer.isTika3" -}}
{{- if regexMatch `^[23]([.-]|$)` (include "tika-sizer.tikaVersion" .) }}true{{ end -}}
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

{{/* On unless it is false: `helm upgrade --reuse-values` from a chart without the value leaves it out. */}}
{{- define "tika-sizer.hasGuard" -}}
{{- if and (ne .Values.sizer.mode "init") (ne (toString .Values.sizer.guard) "false") }}true{{ end -}}
{{- end }}

{{/* Empty while the metrics are off. */}}
{{- define "tika-sizer.metricsPort" -}}
{{- with .Values.metrics }}{{ if .enabled }}{{ .port | default 9464 | int }}{{ end }}{{ end -}}
{{- end }}

{{/* A quantity of CPU, such as 250m or 0.25, in millicores. Kubernetes rounds up too. */}}
{{- define "tika-sizer.millicores" -}}
{{- $quantity := toString (. | default 0) -}}
{{- $unit := regexFind "[num]$" $quantity -}}
{{- mulf (trimSuffix $unit $quantity) (get (dict "" 1000 "m" 1 "u" 0.001 "n" 0.000001) $unit) | ceil | int64 -}}
{{- end }}

{{/*
A sidecar's guard needs CPU just when Tika takes all that it can. A request is its weight against Tika, and a
limit of less than one CPU can suspend it for most of 100 ms. A request that is not set defaults to the limit.
*/}}
{{- define "tika-sizer.starvesGuard" -}}
{{- $resources := .Values.sizer.resources | default dict -}}
{{- $limit := get ($resources.limits | default dict) "cpu" -}}
{{- $request := get ($resources.requests | default dict) "cpu" -}}
{{- if has (toString $request) (list "" "<nil>") }}{{ $request = $limit }}{{ end -}}
{{- $limit = include "tika-sizer.millicores" $limit | atoi -}}
{{- $request = include "tika-sizer.millicores" $request | atoi -}}
{{- if and (include "tika-sizer.hasGuard" .) (eq .Values.sizer.mode "sidecar") -}}
{{- if or (lt $request 250) (and (gt $limit 0) (lt $limit 1000)) }}true{{ end -}}
{{- end -}}
{{- end }}

{{/*
Whether Tika's liveness probe also asks the guard. A container has one such probe, so the chart restates its own
in bash. It leaves alone a probe of the user's, and an image with its own command, which may have no bash.
*/}}
{{- define "tika-sizer.tikaProbesGuard" -}}
{{- $isOurs := deepEqual (get (.Values.livenessProbe | default dict) "httpGet") (dict "path" "/version" "port" "http") -}}
{{- if and (include "tika-sizer.hasGuard" .) (eq .Values.sizer.mode "exec") $isOurs (not .Values.command) }}true{{ end -}}
{{- end }}

{{/* Refuses the combinations that the schema cannot explain. */}}
{{- define "tika-sizer.validate" -}}
{{- $version := include "tika-sizer.tikaVersion" . -}}
{{- if not .Values.image.tag -}}
{{- fail "image.tag is empty: name the Tika version to run" -}}
{{- end -}}
{{- if not (regexMatch `^(latest|[2-9](\.[0-9]+)*)(-.+)?$` $version) -}}
{{- fail (printf "%q is not a tag of Tika 2 or later: set sizer.tikaVersion to the stock tag that the image is built on, such as 4.1.0-full" $version) -}}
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
{{- fail "sizer.recycleForks needs sizer.mode sidecar: no other mode recycles forks" -}}
{{- end -}}
{{- if and (include "tika-sizer.metricsPort" .) (ne .Values.sizer.mode "sidecar") (not (include "tika-sizer.hasGuard" .)) -}}
{{- fail "metrics.enabled needs sizer.mode sidecar, or exec with sizer.guard: nothing else of the sizer keeps running" -}}
{{- end -}}
{{- if and (eq .Values.sizer.mode "sidecar") (semverCompare "<1.29-0" .Capabilities.KubeVersion.Version) -}}
{{- fail "sizer.mode sidecar needs Kubernetes 1.29 or later: use exec or init" -}}
{{- end -}}
{{- end }}
