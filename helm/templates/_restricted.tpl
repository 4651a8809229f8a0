{{/*
The settings that take the pod out of the restricted Pod Security profile, as a YAML list of their fixes. The user's
values stand, since an image may need them. Sysctls, SELinux, AppArmor and procMount are not looked at.
*/}}
{{- define "tika-sizer.restrictedFixes" -}}
{{- $pod := .Values.podSecurityContext | default dict -}}
{{- $contexts := dict "securityContext" .Values.securityContext -}}
{{- $ports := dict "extraPorts" .Values.extraPorts -}}
{{- range $list := list "extraContainers" "extraInitContainers" -}}
  {{- range $index, $container := get $.Values $list | default list -}}
    {{- $_ := set $contexts (printf "%s[%d].securityContext" $list $index) $container.securityContext -}}
    {{- $_ := set $ports (printf "%s[%d].ports" $list $index) $container.ports -}}
  {{- end -}}
{{- end -}}
{{- $fixes := list -}}
{{- range $path, $context := $contexts -}}
  {{- $context = $context | default dict -}}
  {{- $capabilities := $context.capabilities | default dict -}}
  {{- if ne (toString $context.allowPrivilegeEscalation) "false" -}}
    {{- $fixes = printf "set %s.allowPrivilegeEscalation=false" $path | append $fixes -}}
  {{- end -}}
  {{- if $context.privileged }}{{ $fixes = printf "set %s.privileged=false" $path | append $fixes }}{{ end -}}
  {{- if not (has "ALL" ($capabilities.drop | default list)) -}}
    {{- $fixes = printf "add ALL to %s.capabilities.drop" $path | append $fixes -}}
  {{- end -}}
  {{- range without ($capabilities.add | default list) "NET_BIND_SERVICE" -}}
    {{- $fixes = printf "take %s out of %s.capabilities.add" . $path | append $fixes -}}
  {{- end -}}
  {{- if and (kindIs "invalid" $context.runAsNonRoot) (kindIs "invalid" $pod.runAsNonRoot) -}}
    {{- $fixes = append $fixes "set podSecurityContext.runAsNonRoot=true" -}}
  {{- end -}}
  {{- if not (or $context.seccompProfile $pod.seccompProfile) -}}
    {{- $fixes = append $fixes "set podSecurityContext.seccompProfile.type=RuntimeDefault" -}}
  {{- end -}}
{{- end -}}
{{- range $path, $context := set $contexts "podSecurityContext" $pod -}}
  {{- $context = $context | default dict -}}
  {{- if eq (toString $context.runAsNonRoot) "false" }}{{ $fixes = printf "set %s.runAsNonRoot=true" $path | append $fixes }}{{ end -}}
  {{- if eq (toString $context.runAsUser) "0" }}{{ $fixes = printf "set %s.runAsUser to a user other than root" $path | append $fixes }}{{ end -}}
  {{- if eq (get ($context.seccompProfile | default dict) "type" | toString) "Unconfined" -}}
    {{- $fixes = printf "set %s.seccompProfile.type=RuntimeDefault" $path | append $fixes -}}
  {{- end -}}
{{- end -}}
{{- range $path, $list := $ports -}}
  {{- range $list }}{{ if .hostPort }}{{ $fixes = printf "take hostPort out of %s" $path | append $fixes }}{{ end }}{{ end -}}
{{- end -}}
{{- range $volume := .Values.extraVolumes -}}
  {{- range $type, $_ := omit $volume "name" "configMap" "csi" "downwardAPI" "emptyDir" "ephemeral" "image" "persistentVolumeClaim" "projected" "secret" -}}
    {{- $fixes = printf "take the %s volume %s out of extraVolumes" $type $volume.name | append $fixes -}}
  {{- end -}}
{{- end -}}
{{- uniq $fixes | toYaml -}}
{{- end }}
