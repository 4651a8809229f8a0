{{/*
Every template includes this first. It rewrites .Values once, so that the rest sees one form of each setting: no
`default`, and none of the official chart's synonyms.
*/}}
{{- define "tika-sizer.resolve" -}}
{{- if not .Values.resolved -}}
  {{- $_ := set .Values "resolved" true -}}
  {{- /* `helm upgrade --reuse-values` leaves out what an earlier chart did not have. */ -}}
  {{- range list "sizer" "drain" "metrics" "autoscaling" "podDisruptionBudget" "ingress" "networkPolicy" "serviceAccount" -}}
    {{- $_ := get $.Values . | default dict | set $.Values . -}}
  {{- end -}}
  {{- if not (hasKey .Values "officialDefaults") -}}
    {{- $_ := merge .Values (dict "automountServiceAccountToken" "default") -}}
  {{- end -}}
  {{- if not (kindIs "slice" .Values.networkPolicy.egress) -}}
    {{- $_ := set .Values.networkPolicy "egress" (list dict) -}}
  {{- end -}}
  {{- include "tika-sizer.checkUpgrade" . -}}
  {{- if not (and .Values.sizer.mode .Values.sizer.image) -}}
    {{- fail "sizer.mode or sizer.image is missing: to upgrade from another chart, use --reset-then-reuse-values or your values file, not --reuse-values" -}}
  {{- end -}}
  {{- include "tika-sizer.fillDefaults" . -}}
  {{- include "tika-sizer.resolveGlobals" . -}}
  {{- include "tika-sizer.resolveSizerCpu" . -}}
  {{- include "tika-sizer.resolveConfig" . -}}
  {{- include "tika-sizer.resolveEnv" . -}}
  {{- include "tika-sizer.resolveAccount" . -}}
  {{- include "tika-sizer.resolveProbes" . -}}
  {{- include "tika-sizer.resolveSizerMemory" . -}}
  {{- include "tika-sizer.validate" . -}}
{{- end -}}
{{- end }}

{{/* The word, unlike a missing key, lets Helm's own null remove a default. */}}
{{- define "tika-sizer.fillDefaults" -}}
{{- $column := .Values.officialDefaults | default false | ternary "official" "own" -}}
{{- if and .Values.officialDefaults (not .Values.image.tag) }}{{ $_ := set .Values.image "tag" "default" }}{{ end -}}
{{- range $path, $columns := .Files.Get "defaults.yaml" | fromYaml -}}
  {{- $keys := splitList "." $path -}}
  {{- $section := $.Values -}}
  {{- range initial $keys }}{{ $section = get $section . | default dict }}{{ end -}}
  {{- if eq (get $section (last $keys) | toString) "default" -}}
    {{- $_ := unset $section (last $keys) -}}
    {{- if hasKey $columns $column }}{{ $_ := get $columns $column | set $section (last $keys) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- with .Values.resources }}{{ if not .requests }}{{ $_ := unset . "requests" }}{{ end }}{{ end -}}
{{- end }}

{{/* A parent chart owns `global`, and may use these names for values of another type, which are left alone. */}}
{{- define "tika-sizer.resolveGlobals" -}}
{{- $global := .Values.global | default dict -}}
{{- if and $global.imageRegistry (kindIs "string" $global.imageRegistry) -}}
  {{- range list .Values.image .Values.sizer.image -}}
    {{- /* As for Docker, the first part is a registry if it has a dot or a port, or is localhost. */ -}}
    {{- if and .repository (not (regexMatch `^([^/]*[.:][^/]*|localhost)/` (toString .repository))) -}}
      {{- $_ := print (trimSuffix "/" $global.imageRegistry) "/" .repository | set . "repository" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if kindIs "slice" $global.imagePullSecrets -}}
  {{- $secrets := .Values.imagePullSecrets | default list -}}
  {{- range $global.imagePullSecrets -}}
    {{- $name := . -}}
    {{- if kindIs "map" . }}{{ $name = .name }}{{ end -}}
    {{- with $name }}{{ $secrets = dict "name" (toString .) | append $secrets | uniq }}{{ end -}}
  {{- end -}}
  {{- $_ := set .Values "imagePullSecrets" $secrets -}}
{{- end -}}
{{- end }}

{{/* A sidecar that guards gets the CPU that elastic heaps need. The request never passes a limit of the user's. */}}
{{- define "tika-sizer.resolveSizerCpu" -}}
{{- $resources := .Values.sizer.resources | default dict -}}
{{- $limits := $resources.limits | default dict -}}
{{- $requests := $resources.requests | default dict -}}
{{- $guards := and (eq .Values.sizer.mode "sidecar") (include "tika-sizer.hasGuard" .) | empty | not -}}
{{- if eq (toString $limits.cpu) "default" }}{{ $_ := ternary "1" "250m" $guards | set $limits "cpu" }}{{ end -}}
{{- if eq (toString $requests.cpu) "default" -}}
  {{- $limit := include "tika-sizer.millicores" $limits.cpu | atoi -}}
  {{- $_ := and $guards (or (eq $limit 0) (ge $limit 1000)) | ternary "250m" "10m" | set $requests "cpu" -}}
{{- end -}}
{{- end }}

{{- define "tika-sizer.resolveConfig" -}}
{{- $config := .Values.config -}}
{{- with .Values.tikaConfig -}}
  {{- range $name := list "inline" "existingConfigMap" "existingSecret" -}}
    {{- if not (has (get $config $name) (list "" $.Values.tikaConfig)) -}}
      {{- fail (printf "tikaConfig and config.%s both give Tika's config: set one of them" $name) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $config "inline" . -}}
  {{- /* The official chart's key, whatever the format. Its pods still read it during an upgrade. */ -}}
  {{- $_ := $config.key | default "tika-config.xml" | set $config "key" -}}
{{- end -}}
{{- $_ := $config.key | default (include "tika-sizer.configFile" .) | set $config "key" -}}
{{- if and $config.inline (hasKey (.Values.additionalConfigs | default dict) $config.key) -}}
  {{- fail (printf "additionalConfigs has %s, which is the name of Tika's config: rename it" $config.key) -}}
{{- end -}}
{{- end }}

{{/* In exec mode the sizer runs in Tika's container, so its variables go there too. */}}
{{- define "tika-sizer.resolveEnv" -}}
{{- $lists := dict "env" .Values.env "extraEnv" .Values.extraEnv -}}
{{- if eq .Values.sizer.mode "exec" }}{{ $_ := set $lists "sizer.extraEnv" .Values.sizer.extraEnv }}{{ end -}}
{{- $all := list -}}
{{- $origins := dict -}}
{{- range $origin, $variables := $lists -}}
  {{- range $variables -}}
    {{- $earlier := get $origins .name | default $origin -}}
    {{- if eq $earlier $origin -}}
      {{- $all = append $all . -}}
      {{- $_ := set $origins .name $origin -}}
    {{- else if not (has . $all) -}}
      {{- fail (printf "%s and %s give %s different values: set it in one of them" $earlier $origin .name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $_ := set .Values "extraEnv" $all -}}
{{- end }}

{{/* Leaves serviceAccount.name empty when the pod needs no account of its own. */}}
{{- define "tika-sizer.resolveAccount" -}}
{{- $account := .Values.serviceAccount -}}
{{- $existing := .Values.serviceAccountName -}}
{{- if and $existing $account.name (ne $existing $account.name) -}}
  {{- fail "serviceAccountName and serviceAccount.name name different accounts: set one of them" -}}
{{- end -}}
{{- if not (kindIs "bool" $account.create) -}}
  {{- $wanted := or .Values.officialDefaults .Values.sizer.kubernetesApi $account.name $account.annotations -}}
  {{- $_ := and $wanted (not $existing) | empty | not | set $account "create" -}}
{{- end -}}
{{- $ours := $account.create | ternary (include "tika-sizer.fullname" .) "" -}}
{{- $_ := or $existing $account.name $ours | set $account "name" -}}
{{- if and .Values.sizer.kubernetesApi (not $account.name) -}}
  {{- fail "sizer.kubernetesApi needs an account for its Role: set serviceAccount.create or serviceAccount.name" -}}
{{- end -}}
{{- end }}

{{/* Leaves each probe with one handler, and with no `scheme` beside it. */}}
{{- define "tika-sizer.resolveProbes" -}}
{{- $stock := dict "path" "/version" "port" "http" -}}
{{- /* The official chart asks for /, which answers even if the config turns /version off. */ -}}
{{- $path := .Values.officialDefaults | default false | ternary "/" "/version" -}}
{{- with .Values.config.base_url }}{{ $path = (tpl . $ | urlParse).path | default "/" }}{{ end -}}
{{- /* It has no startup probe, so its users say only once how Tika is reached. */ -}}
{{- with .Values.startupProbe -}}
  {{- if and (deepEqual .httpGet $stock) (not (or .scheme .tcpSocket .exec .grpc)) -}}
    {{- $_ := get ($.Values.livenessProbe | default dict) "scheme" | set . "scheme" -}}
  {{- end -}}
{{- end -}}
{{- range $name := list "startupProbe" "readinessProbe" "livenessProbe" -}}
  {{- $probe := get $.Values $name | default dict -}}
  {{- $scheme := $probe.scheme | default "" | upper -}}
  {{- $_ := unset $probe "scheme" -}}
  {{- if and (eq $scheme "TCP") (not $probe.tcpSocket) }}{{ $_ := set $probe "tcpSocket" (dict "port" "http") }}{{ end -}}
  {{- $others := list -}}
  {{- range list "exec" "grpc" "tcpSocket" }}{{ if get $probe . }}{{ $others = append $others . }}{{ end }}{{ end -}}
  {{- if and $others (deepEqual $probe.httpGet $stock) }}{{ $_ := unset $probe "httpGet" }}{{ end -}}
  {{- if and $others (or $probe.httpGet (hasPrefix "HTTP" $scheme) (rest $others)) -}}
    {{- fail (printf "%s has %s and also another handler or scheme: keep one" $name (first $others)) -}}
  {{- end -}}
  {{- with $probe.httpGet -}}
    {{- if and $scheme .scheme (ne $scheme .scheme) -}}
      {{- fail (printf "%s.scheme and %s.httpGet.scheme differ: set one of them" $name $name) -}}
    {{- end -}}
    {{- if eq $scheme "HTTPS" }}{{ $_ := set . "scheme" $scheme }}{{ end -}}
    {{- if eq (toString .path) "/version" -}}
      {{- $_ := set . "path" $path -}}
    {{- else if and $.Values.config.base_url (ne (toString .path) $path) -}}
      {{- fail (printf "config.base_url and %s.httpGet.path name different paths: set one of them" $name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
