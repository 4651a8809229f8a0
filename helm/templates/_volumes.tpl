{{- define "tika-sizer.volumes" -}}
# On disk: in memory, Tika's temp files would count against its limit.
- name: tika-tmp
  emptyDir: { {{- with .Values.tmpSizeLimit }}sizeLimit: {{ quote . }}{{ end -}} }
# In memory: the copy of the config may hold credentials.
- name: sizer-out
  emptyDir: {medium: Memory, sizeLimit: 8Mi}
- name: sizer-limits
  downwardAPI:
    items:
      {{- include "tika-sizer.downwardItems" . | nindent 6 }}
{{- if or (eq .Values.sizer.mode "exec") (include "tika-sizer.drains" .) }}
- name: sizer-bin
  emptyDir: {}
{{- end }}
{{- if include "tika-sizer.sidecarGates" . }}
# For the large uploads and answers that the gate keeps.
- name: sizer-tmp
  emptyDir: {}
{{- end }}
{{- if include "tika-sizer.hasConfig" . }}
- name: tika-config
  {{- include "tika-sizer.configSource" . | nindent 2 }}
{{- end }}
{{- if include "tika-sizer.hasFiles" . }}
# Executable, as a file may be a script for an external parser.
- name: tika-files
  configMap: {name: {{ include "tika-sizer.configMapName" . | quote }}, defaultMode: 365}
{{- end }}
{{- if .Values.sizer.kubernetesApi }}
# What Kubernetes would mount into every container, for the sizer alone.
- name: sizer-account
  projected:
    sources:
      - serviceAccountToken: {path: token}
      - configMap:
          name: kube-root-ca.crt
          items: [{key: ca.crt, path: ca.crt}]
      - downwardAPI:
          items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/*
For a limit that is not set, the downward API reports the node's size. Leaving the file out tells the sizer
for certain that there is no CPU limit. memory_limit is always there, as a LimitRange may add one.
*/}}
{{- define "tika-sizer.downwardItems" -}}
- path: memory_limit
  resourceFieldRef: {containerName: tika, resource: limits.memory, divisor: "1"}
{{- if contains "cpu" (include "tika-sizer.declaredLimits" .) }}
- path: cpu_limit
  resourceFieldRef: {containerName: tika, resource: limits.cpu, divisor: 1m}
{{- end }}
{{- if dig "requests" "cpu" "" (.Values.resources | default dict) }}
- path: cpu_request
  resourceFieldRef: {containerName: tika, resource: requests.cpu, divisor: 1m}
{{- end }}
{{- if and (include "tika-sizer.hasGuard" .) (dig "requests" "memory" "" (.Values.resources | default dict)) }}
- path: memory_request
  resourceFieldRef: {containerName: tika, resource: requests.memory, divisor: "1"}
{{- end }}
{{- end }}

{{- define "tika-sizer.configSource" -}}
{{- $config := .Values.config -}}
{{- $file := include "tika-sizer.configFile" . -}}
{{- if $config.existingSecret -}}
secret:
  secretName: {{ quote $config.existingSecret }}
{{- else -}}
configMap:
  name: {{ $config.existingConfigMap | default (include "tika-sizer.configMapName" .) | quote }}
{{- end }}
  items:
    - {key: {{ quote $config.key }}, path: {{ $file }}}
{{- end }}
