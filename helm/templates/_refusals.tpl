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
{{- range $name := list "podMonitor" "rules" "dashboard" -}}
{{- if and (get $.Values.metrics $name | default dict).enabled (not $.Values.metrics.enabled) -}}
{{- fail (printf "metrics.%s.enabled needs metrics.enabled" $name) -}}
{{- end -}}
{{- end -}}
{{- with .Values.autoscaling -}}
{{- if and .enabled .targetBusyForks (not $.Values.metrics.enabled) -}}
{{- fail "autoscaling.targetBusyForks needs metrics.enabled" -}}
{{- end -}}
{{- $gates := or (include "tika-sizer.sidecarGates" $) (and (eq $.Values.sizer.mode "exec") (include "tika-sizer.wantsGate" $)) -}}
{{- if and .enabled .targetWaitingRequests (not (and $.Values.metrics.enabled $gates)) -}}
{{- fail "autoscaling.targetWaitingRequests needs metrics.enabled and the gate: the chart's notes say why a sidecar has none" -}}
{{- end -}}
{{- end -}}
{{- range $name, $image := dict "image" .Values.image "sizer.image" .Values.sizer.image -}}
{{- if not $image.repository }}{{ fail (printf "%s.repository is missing" $name) }}{{ end -}}
{{- if and $image.digest (contains "@" ($image.tag | default "")) -}}
{{- fail (printf "%s.tag and %s.digest both have a digest: keep one" $name $name) -}}
{{- end -}}
{{- end -}}
{{- if and .Values.networkPolicy.enabled .Values.networkPolicy.allowExternal .Values.networkPolicy.from -}}
{{- fail "networkPolicy.allowExternal lets anyone in, so networkPolicy.from would keep nobody out: set one of them" -}}
{{- end -}}
{{- if and .Values.handover (not .Values.officialDefaults) -}}
{{- fail "handover needs officialDefaults: this chart's own pods drain without it" -}}
{{- end -}}
{{- with (include "tika-sizer.quantityMistakes" . | fromYaml).fatal }}{{ join "\n" . | fail }}{{ end -}}
{{- include "tika-sizer.checkConfig" . -}}
{{- end }}

{{- define "tika-sizer.checkConfig" -}}
{{- $version := include "tika-sizer.tikaVersion" . -}}
{{- $isTika3 := include "tika-sizer.isTika3" . -}}
{{- $name := empty .Values.tikaConfig | ternary "config.inline" "tikaConfig" -}}
{{- $text := .Values.config.inline | default "" | trimPrefix "\ufeff" | trim -}}
{{- if and (hasPrefix "<" $text) (not $isTika3) -}}
{{- fail (printf "%s is XML, but %s is taken for Tika 4, which needs JSON: convert it, or set image.tag or sizer.tikaVersion to a 3.x tag" $name $version) -}}
{{- else if and (regexMatch "^[{/]" $text) $isTika3 -}}
{{- fail (printf "%s is JSON, but Tika %s needs XML: convert it, or set image.tag to a 4.x tag" $name $version) -}}
{{- end -}}
{{- /* Tika takes the first -c, which is the chart's. Only exec can hand a later one to the sizer. */ -}}
{{- if or (include "tika-sizer.hasConfig" .) (and (not $isTika3) (ne .Values.sizer.mode "exec")) -}}
{{- range .Values.extraArgs -}}
{{- if regexMatch "^(-c|--config($|=))" . -}}
{{- fail "extraArgs has a -c, which Tika would ignore: give the config in config.inline, config.existingConfigMap or config.existingSecret alone" -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* An upgrade from the official chart must not change what runs. `helm template` cannot look, and sees nothing. */}}
{{- define "tika-sizer.checkUpgrade" -}}
{{- $live := dict -}}
{{- if .Release.IsUpgrade -}}
{{- $name := include "tika-sizer.uncutName" . | trunc 63 | trimSuffix "-" -}}
{{- $live = lookup "apps/v1" "Deployment" (include "tika-sizer.namespace" .) $name -}}
{{- end -}}
{{- if dig "metadata" "labels" "helm.sh/chart" "" $live | regexMatch "^tika-v?[0-9]" -}}
  {{- if not .Values.officialDefaults -}}
    {{- fail "this release is of the official Tika chart: set officialDefaults=true to keep its Tika version, OCR, resources and names" -}}
  {{- end -}}
  {{- $running := (first $live.spec.template.spec.containers).image | splitList "@" | first | splitList ":" | last -}}
  {{- if and (has (.Values.image.tag | default "") (list "" "default")) (not (regexMatch `^3\..*-full$` $running)) -}}
    {{- fail (printf "this release runs Tika %s, and the default is a -full Tika 3: set image.tag=%s to keep it" $running $running) -}}
  {{- end -}}
{{- end -}}
{{- end }}
