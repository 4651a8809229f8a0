{{/*
In exec mode the sizer reads Tika's command and config, and decides for itself whether there can be a gate. A sidecar
cannot move Tika, so there the chart does: the sidecar takes Tika's port, and Tika gets this one, on loopback.
*/}}
{{- define "tika-sizer.portBehindGate" -}}19998{{- end }}

{{- define "tika-sizer.wantsGate" -}}
{{- if and (include "tika-sizer.hasGuard" .) (ne (toString .Values.sizer.gate) "false") }}true{{ end -}}
{{- end }}

{{- define "tika-sizer.sidecarGates" -}}
{{- if and (eq .Values.sizer.mode "sidecar") (include "tika-sizer.wantsGate" .) (not (include "tika-sizer.whyUngated" .)) }}true{{ end -}}
{{- end }}

{{/* Why a sidecar gets no gate, as YAML with a `cause` and a `fix`. Empty if nothing is in the way. */}}
{{- define "tika-sizer.whyUngated" -}}
{{- $schemes := list -}}
{{- $probesOtherPort := false -}}
{{- range list .Values.startupProbe .Values.readinessProbe .Values.livenessProbe -}}
  {{- with or (. | default dict).httpGet (. | default dict).tcpSocket -}}
    {{- if not (has (toString .port) (list "http" (include "tika-sizer.tikaPort" $))) }}{{ $probesOtherPort = true }}{{ end -}}
  {{- end -}}
  {{- with (. | default dict).httpGet }}{{ $schemes = .scheme | default "HTTP" | append $schemes }}{{ end -}}
{{- end -}}
{{- $settings := concat (list (.Values.config.inline | default "")) (.Values.extraArgs | default list) -}}
{{- range .Values.extraEnv }}{{ if hasPrefix "TIKA_SERVER_SETTING_" .name }}{{ $settings = append $settings .name }}{{ end }}{{ end -}}
{{- $settings = join "\n" $settings -}}
{{- $namesAddress := false -}}
{{- range .Values.extraArgs }}{{ if regexMatch `^(-[hp]|--?host|--?port)([ =0-9]|$)` . }}{{ $namesAddress = true }}{{ end }}{{ end -}}
{{- $sizerSettings := .Values.sizer.extraArgs | default list -}}
{{- range .Values.sizer.extraEnv }}{{ $sizerSettings = append $sizerSettings .name }}{{ end -}}
{{- $memory := get ((.Values.sizer.resources | default dict).limits | default dict) "memory" | default 0 -}}
{{- $memory = (include "tika-sizer.parseQuantity" $memory | fromYaml).value | float64 -}}
{{- if or (has "HTTPS" $schemes) (regexMatch "tlsConfig|TLS_CONFIG" $settings) -}}
cause: Tika serves TLS
fix: serve TLS from a proxy in front, and take tlsConfig out of Tika's config
{{- else if regexMatch "metricsPort|METRICS_PORT" $settings -}}
cause: Tika's own metrics would move to loopback with it
fix: leave metricsPort out, and use metrics.enabled
{{- else if .Values.command -}}
cause: the chart cannot move a command of your own to another port
fix: set sizer.mode=exec
{{- else if $namesAddress -}}
cause: extraArgs gives Tika a host or a port
fix: take that out, or set sizer.mode=exec
{{- else if join "\n" $sizerSettings | regexMatch "(?m)^(--gate|--guard=|TIKA_SIZER_GATE)" -}}
cause: sizer.extraArgs or sizer.extraEnv sets the gate or the guard
fix: take that out, and use sizer.gate and sizer.guard
{{- else if eq (toString .Values.sizer.gate) "true" -}}
{{- /* The rest are doubts, which the user can overrule. */ -}}
{{- else if not (hasSuffix "apache/tika" (toString .Values.image.repository)) -}}
cause: the gate would replace the entrypoint of your image with the stock one
fix: if the two are the same, set sizer.gate=true
{{- else if or .Values.extraPorts $probesOtherPort -}}
cause: extraPorts or a probe names another port, which would close if it is Tika's
fix: if it is not, set sizer.gate=true
{{- else if and (or .Values.config.existingConfigMap .Values.config.existingSecret) (not $schemes) -}}
cause: neither your config nor an httpGet probe shows the chart that Tika serves plain HTTP
fix: if it does, set sizer.gate=true
{{- else if and (gt $memory 0.0) (lt $memory (mulf 48 1048576)) -}}
cause: the sidecar's memory limit is below 48Mi
fix: --set sizer.resources.limits.memory=64Mi,sizer.resources.requests.memory=64Mi
{{- else if include "tika-sizer.starvesGuard" . -}}
cause: the sidecar has too little CPU to relay requests while Tika is busy
fix: --set sizer.resources.requests.cpu=250m,sizer.resources.limits.cpu=1
{{- end -}}
{{- end }}

{{/* A sidecar with the gate gets more memory. The request never passes a limit of the user's. */}}
{{- define "tika-sizer.resolveSizerMemory" -}}
{{- $resources := .Values.sizer.resources | default dict -}}
{{- $limits := $resources.limits | default dict -}}
{{- $requests := $resources.requests | default dict -}}
{{- $size := include "tika-sizer.sidecarGates" . | empty | ternary "32Mi" "64Mi" -}}
{{- $isLimitOurs := eq (toString $limits.memory) "default" -}}
{{- if $isLimitOurs }}{{ $_ := set $limits "memory" $size }}{{ end -}}
{{- if eq (toString $requests.memory) "default" }}{{ $_ := ternary $size "32Mi" $isLimitOurs | set $requests "memory" }}{{ end -}}
{{- end }}
