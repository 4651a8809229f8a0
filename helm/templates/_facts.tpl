{{/* What follows from the values. A yes or no is "true" or empty. */}}

{{/* The stock tag, without a digest. */}}
{{- define "tika-sizer.tikaVersion" -}}
{{- .Values.sizer.tikaVersion | default .Values.image.tag | splitList "@" | first -}}
{{- end }}

{{/* Whether the version is read from a tag that is not one of Tika's own numbered ones. */}}
{{- define "tika-sizer.guessesVersion" -}}
{{- $stock := `^[234]\.[0-9]+\.[0-9]+(\.[0-9]+)?(-(?i:alpha|beta)[0-9]*)?(-[0-9]+)*(-full)?$` -}}
{{- if not (or .Values.sizer.tikaVersion (regexMatch $stock (include "tika-sizer.tikaVersion" .))) }}true{{ end -}}
{{- end }}

{{/* Whether the sizer has been run with this version of Tika, as docs/versions.md says. */}}
{{- define "tika-sizer.isTestedVersion" -}}
{{- if regexMatch `^(4\.0\.0|3\.3\.2)(\.[0-9]+)?(-[0-9]+)*(-full)?$` (include "tika-sizer.tikaVersion" .) }}true{{ end -}}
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

{{/* Whether Tika has the chart's ConfigMap at /tika-config, as under the official chart. */}}
{{- define "tika-sizer.hasFiles" -}}
{{- if or .Values.tikaConfig .Values.additionalConfigs }}true{{ end -}}
{{- end }}

{{/* The official chart expects Tika at the Service's port, to which only a config can move it. */}}
{{- define "tika-sizer.tikaPort" -}}
{{- if and .Values.officialDefaults .Values.tikaConfig }}{{ int .Values.service.port }}{{ else }}9998{{ end -}}
{{- end }}

{{/* On unless it is false, or the user has a preStop hook. */}}
{{- define "tika-sizer.drains" -}}
{{- if and (ne (toString .Values.drain.enabled) "false") (not (.Values.lifecycle | default dict).preStop) }}true{{ end -}}
{{- end }}

{{/* The drain's seconds, as YAML. `all` leaves Tika and then the sidecar 15 to stop. */}}
{{- define "tika-sizer.drainSeconds" -}}
{{- $delay := dig "delaySeconds" 5 .Values.drain | int -}}
{{- $timeout := dig "timeoutSeconds" 300 .Values.drain | int -}}
{{- dict "delay" $delay "timeout" $timeout "all" (add $delay $timeout 15) | toYaml -}}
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

{{/*
Whether Tika needs the output directory at /usr/local/sbin, to find the OCR queue's stand-in for tesseract there.
A pod cannot add to an image's PATH, but that directory is first on the stock images', and empty.
In exec mode the sizer sets PATH itself.
*/}}
{{- define "tika-sizer.sidecarQueuesOcr" -}}
{{- $sizer := .Values.sizer -}}
{{- $options := $sizer.extraArgs | default list -}}
{{- $hasOcr := or (include "tika-sizer.hasOcr" .) (has "--ocr" $options) (has "--ocr=true" $options) -}}
{{- if and (eq $sizer.mode "sidecar") (include "tika-sizer.hasGuard" .) $hasOcr (ne (toString $sizer.ocrQueue) "false") }}true{{ end -}}
{{- end }}

{{/* A path of extraVolumeMounts that is /usr/local/sbin, or above or below it. */}}
{{- define "tika-sizer.userMountAtQueue" -}}
{{- $found := "" -}}
{{- range .Values.extraVolumeMounts -}}
{{- $path := print "/" .mountPath | clean -}}
{{- if or (hasPrefix "/usr/local/sbin/" (print $path "/")) (hasPrefix (print $path "/") "/usr/local/sbin/") }}{{ $found = $path }}{{ end -}}
{{- end -}}
{{- $found -}}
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
Whether Tika's liveness probe is `tika-sizer health`, which also asks the guard. A probe of the user's stays. So does
that of a user's command, which may keep Tika off loopback.
*/}}
{{- define "tika-sizer.tikaProbesGuard" -}}
{{- $ours := list (dict "path" "/version" "port" "http") -}}
{{- if .Values.officialDefaults }}{{ $ours = append $ours (dict "path" "/" "port" "http") }}{{ end -}}
{{- $isOurs := has (omit (get (.Values.livenessProbe | default dict) "httpGet" | default dict) "scheme") $ours -}}
{{- if and (include "tika-sizer.hasGuard" .) (eq .Values.sizer.mode "exec") $isOurs (not .Values.command) }}true{{ end -}}
{{- end }}
