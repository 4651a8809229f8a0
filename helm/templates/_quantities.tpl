{{/*
Kubernetes takes a memory of 2000m for 2 bytes and one of 2048 for 2048 bytes, and does not say what is wrong with 2GB.

This gives the mistaken quantities as YAML. Those in `fatal` cannot give a pod that runs. With those in `doubtful` a
release may be running already, so they must not stop its upgrade.
*/}}
{{- define "tika-sizer.quantityMistakes" -}}
{{- $owners := dict "resources" .Values.resources "sizer.resources" .Values.sizer.resources -}}
{{- range $list := list "extraContainers" "extraInitContainers" -}}
  {{- range $index, $container := get $.Values $list | default list -}}
    {{- $_ := set $owners (printf "%s[%d].resources" $list $index) $container.resources -}}
  {{- end -}}
{{- end -}}
{{- $quantities := dict "tmpSizeLimit" .Values.tmpSizeLimit -}}
{{- range $owner, $resources := $owners -}}
  {{- range $bound, $amounts := pick ($resources | default dict) "limits" "requests" -}}
    {{- range $name, $amount := pick ($amounts | default dict) "cpu" "memory" "ephemeral-storage" -}}
      {{- $_ := set $quantities (join "." (list $owner $bound $name)) $amount -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $fatal := list -}}
{{- $doubtful := list -}}
{{- range $path, $amount := $quantities -}}
  {{- if $amount -}}
    {{- $isCpu := hasSuffix ".cpu" $path -}}
    {{- $quantity := include "tika-sizer.parseQuantity" $amount | fromYaml -}}
    {{- /* No JVM starts in less than 64Mi, and nothing else in less than 1Mi. */ -}}
    {{- $_ := eq $path "resources.limits.memory" | ternary 64 1 | set $quantity "leastMib" -}}
    {{- $fault := include (ternary "tika-sizer.cpuFault" "tika-sizer.sizeFault" $isCpu) $quantity -}}
    {{- $message := printf "%s is %s, %s" $path $quantity.text $fault -}}
    {{- if and $fault $quantity.isValid (or $isCpu (contains ".requests." $path)) -}}
      {{- $doubtful = append $doubtful $message -}}
    {{- else if $fault -}}
      {{- $fatal = append $fatal $message -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- dict "fatal" $fatal "doubtful" $doubtful | toYaml -}}
{{- end }}

{{/* A quantity's `text`, `number` and `unit`, as YAML. If Kubernetes takes it, it `isValid` and has a `value`. */}}
{{- define "tika-sizer.parseQuantity" -}}
{{- $text := kindIs "string" . | ternary . (toJson .) | trim -}}
{{- $number := regexFind `^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?` $text -}}
{{- $unit := trimPrefix $number $text -}}
{{- $factors := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 -}}
{{- $binary := 1 -}}
{{- range list "Ki" "Mi" "Gi" "Ti" "Pi" "Ei" -}}
  {{- $binary = mul $binary 1024 -}}
  {{- $_ := set $factors . $binary -}}
{{- end -}}
{{- $isValid := and (ne $number "") (hasKey $factors $unit) -}}
{{- dict "text" $text "number" $number "unit" (trim $unit) "isValid" $isValid "value" (mulf $number (get $factors $unit)) | toYaml -}}
{{- end }}

{{/* What is wrong with a parsed size, and what it is likely to mean. Empty if nothing is. 0 is no limit. */}}
{{- define "tika-sizer.sizeFault" -}}
{{- $bytes := float64 .value -}}
{{- $number := float64 .number -}}
{{- $leastBytes := mulf .leastMib 1048576 -}}
{{- if not .isValid -}}
  {{- $letter := regexFind `^[KMGT]` (upper .unit) -}}
  which Kubernetes cannot read: {{ if and .number $letter }}did you mean {{ .number }}{{ $letter }}i?{{ else }}write a size such as 512Mi or 2Gi{{ end -}}
{{- else if and (gt $bytes 0.0) (lt $bytes $leastBytes) -}}
  {{- /* People count gibibytes below 16, and kibibytes from 256Mi on. */ -}}
  {{- $likely := "Mi" -}}
  {{- if lt $number (maxf 16 .leastMib) }}{{ $likely = "Gi" }}{{ else if ge $number 262144.0 }}{{ $likely = "Ki" }}{{ end -}}
  which is only {{ ceil $bytes | int64 }} {{ le $bytes 1.0 | ternary "byte" "bytes" }}{{ if eq .unit "m" }}, as m means thousandths{{ end }}: did you mean {{ .number }}{{ $likely }}?
{{- end -}}
{{- end }}

{{/* The same for CPU. From 250 on, a number is more likely to be millicores than the size of a node. */}}
{{- define "tika-sizer.cpuFault" -}}
{{- if not .isValid -}}
  which Kubernetes cannot read: write a number of CPUs such as 2, or of millicores such as 500m
{{- else if ge (float64 .value) 250.0 -}}
  which is {{ int64 .value }} CPUs
  {{- if ne .unit "m" }}: did you mean {{ .number }}{{ if ge (float64 .number) 100.0 }}m{{ end }}?{{ end -}}
{{- end -}}
{{- end }}
