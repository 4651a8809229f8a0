{{/* The sizer's options, as list items. */}}
{{- define "tika-sizer.options" -}}
{{- $sizer := .Values.sizer -}}
- --output-dir=/run/tika-sizer/out
- --downward-dir=/run/tika-sizer/limits
{{- with include "tika-sizer.declaredLimits" . }}
- --declared-limits={{ . }}
{{- end }}
{{- if eq $sizer.mode "sidecar" }}
- --pid=auto
{{- else if eq $sizer.mode "exec" }}
- --pid=self
{{- end }}
{{- with include "tika-sizer.metricsPort" . }}
- --listen=:{{ . }}
{{- end }}
{{- if include "tika-sizer.hasGuard" . }}
- --guard
{{- else if eq $sizer.mode "exec" }}
- --guard=false
{{- end }}
{{- if include "tika-sizer.sidecarGates" . }}
- --gate-address=:{{ include "tika-sizer.tikaPort" . }}
{{- else if and (eq $sizer.mode "exec") (eq (toString $sizer.gate) "false") }}
- --gate=false
{{- end }}
{{- if include "tika-sizer.starvesGuard" . }}
- --fixed-heaps
{{- end }}
{{- if $sizer.kubernetesApi }}
- --kube-container=tika
{{- end }}
- {{ print "--tika-version=" (include "tika-sizer.tikaVersion" .) | quote }}
{{- if include "tika-sizer.hasOcr" . }}
- --ocr
{{- end }}
{{- if and (include "tika-sizer.hasGuard" .) (eq (toString $sizer.ocrQueue) "false") }}
- --ocr-queue=false
{{- end }}
{{- if include "tika-sizer.hasConfig" . }}
- --config=/run/tika-sizer/config/{{ include "tika-sizer.configFile" . }}
{{- end }}
{{- if $sizer.recycleForks }}
- --recycle-forks
{{- if not (kindIs "invalid" $sizer.recycleGraceSeconds) }}
- --recycle-grace={{ int $sizer.recycleGraceSeconds }}
{{- end }}
{{- end }}
{{- range $sizer.extraArgs }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* What the container that does the sizing mounts. */}}
{{- define "tika-sizer.mounts" -}}
- {name: sizer-out, mountPath: /run/tika-sizer/out}
- {name: sizer-limits, mountPath: /run/tika-sizer/limits, readOnly: true}
{{- if include "tika-sizer.hasConfig" . }}
- {name: tika-config, mountPath: /run/tika-sizer/config, readOnly: true}
{{- end }}
{{- if include "tika-sizer.hasFiles" . }}
- {name: tika-files, mountPath: /tika-config, readOnly: true}
{{- end }}
{{- if .Values.sizer.kubernetesApi }}
- {name: sizer-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end }}
{{- end }}

{{/* What every container from the sizer's image has. */}}
{{- define "tika-sizer.sizerBasics" -}}
{{- $sizer := .Values.sizer -}}
{{ pick $sizer.image "repository" "digest" "pullPolicy" | merge (dict "tag" ($sizer.image.tag | default .Chart.AppVersion)) | include "tika-sizer.image" }}
terminationMessagePolicy: FallbackToLogsOnError
{{- with pick .Values "securityContext" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "tika-sizer.sizerContainer" -}}
{{- $sizer := .Values.sizer -}}
name: sizer
{{ include "tika-sizer.sizerBasics" . }}
{{- /* An init container with Tika's own resources changes neither the pod's requests nor its QoS class. */}}
{{- with and .Values.officialDefaults (ne $sizer.mode "sidecar") | default false | ternary .Values.resources $sizer.resources }}
resources: {{ toJson . }}
{{- end }}
{{- if eq $sizer.mode "exec" }}
command: [tika-sizer-static, install, /run/tika-sizer/bin]
volumeMounts:
  - {name: sizer-bin, mountPath: /run/tika-sizer/bin}
{{- else }}
{{- if include "tika-sizer.drains" . }}
# Tika's preStop hook needs the static program.
command: [tika-sizer-static, install, /run/tika-sizer/bin, --, tika-sizer]
{{- end }}
args:
  - {{ eq $sizer.mode "sidecar" | ternary "watch" "write" }}
  {{- include "tika-sizer.options" . | nindent 2 }}
volumeMounts:
  {{- include "tika-sizer.mounts" . | nindent 2 }}
  {{- if include "tika-sizer.drains" . }}
  - {name: sizer-bin, mountPath: /run/tika-sizer/bin}
  {{- end }}
  {{- if include "tika-sizer.sidecarGates" . }}
  - {name: sizer-tmp, mountPath: /tmp}
  {{- end }}
{{- if or $sizer.kubernetesApi $sizer.extraEnv }}
env:
  {{- if $sizer.kubernetesApi }}
  - name: TIKA_SIZER_KUBE_POD
    valueFrom:
      fieldRef: {fieldPath: metadata.name}
  {{- end }}
  {{- range $sizer.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
{{- if eq $sizer.mode "sidecar" }}
restartPolicy: Always
{{- with include "tika-sizer.metricsPort" . }}
ports:
  - {name: metrics, containerPort: {{ . }}}
{{- end }}
startupProbe:
  exec:
    command: [tika-sizer-static, ready, --output-dir=/run/tika-sizer/out]
  periodSeconds: 1
  timeoutSeconds: 10
  failureThreshold: 120
{{- if and (include "tika-sizer.hasGuard" .) (not (include "tika-sizer.starvesGuard" .)) }}
# Fails when the heaps are elastic and no guard answers. The sidecar then restarts, and Tika runs on.
livenessProbe:
  exec:
    command: [tika-sizer-static, ready, --output-dir=/run/tika-sizer/out]
  timeoutSeconds: 10
  # A sidecar that hangs would otherwise get the pod's whole grace period, with Tika unguarded.
  terminationGracePeriodSeconds: 5
{{- end }}
{{- end }}
{{- end }}
