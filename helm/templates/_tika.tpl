{{/* A pod cannot wrap an image's entrypoint, only replace it, so exec mode restates the stock one. So does a
sidecar's gate, as that entrypoint has -h 0.0.0.0 and Tika takes the first -h. */}}
{{- define "tika-sizer.stockCommand" -}}
{{- if include "tika-sizer.isTika3" . -}}
- /bin/sh
- -c
- exec java -cp "/tika-server-standard-${TIKA_VERSION}.jar:/tika-extras/*" "$@"
- sh
{{- else -}}
- java
- -cp
- /opt/tika-server/*:/opt/tika-server/lib/*:/tika-extras/*
{{- end }}
- org.apache.tika.server.core.TikaServerCli
- -h
{{- if include "tika-sizer.sidecarGates" . }}
- 127.0.0.1
- -p
- {{ include "tika-sizer.portBehindGate" . | quote }}
{{- else }}
- 0.0.0.0
{{- end }}
{{- end }}

{{/* Tika 4 takes the sizer's copy of the config. Tika 3 has none, and takes the user's. */}}
{{- define "tika-sizer.tikaArgs" -}}
{{- $args := list -}}
{{- if not (include "tika-sizer.isTika3" .) -}}
{{- $args = list "-c" "/run/tika-sizer/out/tika-config.json" -}}
{{- else if include "tika-sizer.hasConfig" . -}}
{{- $args = list "-c" "/run/tika-sizer/config/tika-config.xml" -}}
{{- end -}}
{{- concat $args (.Values.extraArgs | default list) | default list | toJson -}}
{{- end }}

{{/* extraEnv, with parent.args after the user's JDK_JAVA_OPTIONS. In exec mode the sizer appends it. */}}
{{- define "tika-sizer.tikaEnv" -}}
{{- $appendHere := ne .Values.sizer.mode "exec" -}}
{{- $env := list -}}
{{- $names := list -}}
{{- $userOptions := "" -}}
{{- range .Values.extraEnv -}}
  {{- $names = append $names .name -}}
  {{- if not (and $appendHere (eq .name "JDK_JAVA_OPTIONS")) -}}
    {{- $env = append $env . -}}
  {{- else if .valueFrom -}}
    {{- range .valueFrom -}}
      {{- if .optional -}}
        {{- fail "extraEnv: JDK_JAVA_OPTIONS cannot be optional, as Kubernetes cannot append to a variable that is missing" -}}
      {{- end -}}
    {{- end -}}
    {{- $env = append $env (dict "name" "USER_JDK_JAVA_OPTIONS" "valueFrom" .valueFrom) -}}
    {{- $userOptions = "$(USER_JDK_JAVA_OPTIONS)" -}}
  {{- else -}}
    {{- $userOptions = .value -}}
  {{- end -}}
{{- end -}}
{{- if $appendHere -}}
  {{- $options := list $userOptions "@/run/tika-sizer/out/parent.args" | compact | join " " -}}
  {{- $env = append $env (dict "name" "JDK_JAVA_OPTIONS" "value" $options) -}}
{{- end -}}
{{- if and (include "tika-sizer.hasOcr" .) (not (has "OMP_THREAD_LIMIT" $names)) -}}
  {{- $env = append $env (dict "name" "OMP_THREAD_LIMIT" "value" "1") -}}
{{- end -}}
{{- toYaml $env -}}
{{- end }}

{{- define "tika-sizer.lifecycle" -}}
{{- $hooks := .Values.lifecycle | default dict | deepCopy -}}
{{- if include "tika-sizer.drains" . -}}
  {{- $seconds := include "tika-sizer.drainSeconds" . | fromYaml -}}
  {{- $options := list (print "--tika-port=" (include "tika-sizer.tikaPort" .)) (print "--delay=" (int $seconds.delay)) (print "--timeout=" (int $seconds.timeout)) -}}
  {{- $command := concat (list "/run/tika-sizer/bin/tika-sizer-static" "drain") $options -}}
  {{- $_ := dict "exec" (dict "command" $command) | set $hooks "preStop" -}}
{{- end -}}
{{- with $hooks }}lifecycle: {{ toJson . }}{{ end -}}
{{- end }}

{{/* Under exec the parent's heap and the fork count follow a memory resize only through a restart. */}}
{{- define "tika-sizer.resizePolicy" -}}
{{- $policies := .Values.resizePolicy | default list -}}
{{- $resources := list -}}
{{- range $policies }}{{ $resources = append $resources .resourceName }}{{ end -}}
{{- if and (eq .Values.sizer.mode "exec") (not (has "memory" $resources)) (semverCompare ">=1.27-0" .Capabilities.KubeVersion.Version) -}}
  {{- $policies = dict "resourceName" "memory" "restartPolicy" "RestartContainer" | append $policies -}}
{{- end -}}
{{- with $policies }}resizePolicy: {{ toJson . }}{{ end -}}
{{- end }}

{{- define "tika-sizer.tikaContainer" -}}
{{- $exec := eq .Values.sizer.mode "exec" -}}
name: tika
{{ include "tika-sizer.image" .Values.image }}
{{- if $exec }}
command:
  - /run/tika-sizer/bin/tika-sizer-static
  - exec
  {{- include "tika-sizer.options" . | nindent 2 }}
  - --
  {{- if .Values.command }}
  {{- toYaml .Values.command | nindent 2 }}
  {{- else }}
  {{- include "tika-sizer.stockCommand" . | nindent 2 }}
  {{- end }}
{{- else if .Values.command }}
command: {{ toJson .Values.command }}
{{- else if include "tika-sizer.sidecarGates" . }}
command:
  {{- include "tika-sizer.stockCommand" . | nindent 2 }}
{{- end }}
args: {{ include "tika-sizer.tikaArgs" . }}
env:
  {{- include "tika-sizer.tikaEnv" . | nindent 2 }}
{{- with .Values.envFrom }}
envFrom: {{ toJson . }}
{{- end }}
ports:
  - {name: http, containerPort: {{ include "tika-sizer.tikaPort" . }}}
  {{- with and $exec (include "tika-sizer.metricsPort" .) }}
  - {name: metrics, containerPort: {{ . }}}
  {{- end }}
  {{- range .Values.extraPorts }}
  - {{ toJson . }}
  {{- end }}
{{- range list "tika-sizer.lifecycle" "tika-sizer.resizePolicy" }}
{{- with include . $ }}
{{ . }}
{{- end }}
{{- end }}
volumeMounts:
  - {name: tika-tmp, mountPath: /tmp}
  {{- if or $exec (include "tika-sizer.drains" .) }}
  - {name: sizer-bin, mountPath: /run/tika-sizer/bin, readOnly: true}
  {{- end }}
  {{- if $exec }}
  # For `kubectl exec ... -- tika-sizer status`.
  - {name: sizer-bin, subPath: tika-sizer-static, mountPath: /usr/local/bin/tika-sizer, readOnly: true}
  {{- include "tika-sizer.mounts" . | nindent 2 }}
  {{- else }}
  - {name: sizer-out, mountPath: /run/tika-sizer/out, readOnly: true}
  {{- if and (include "tika-sizer.sidecarQueuesOcr" .) (not (include "tika-sizer.userMountAtQueue" .)) }}
  # Puts the OCR queue's stand-in for tesseract first on PATH.
  - {name: sizer-out, mountPath: /usr/local/sbin, readOnly: true}
  {{- end }}
  {{- if and (include "tika-sizer.isTika3" .) (include "tika-sizer.hasConfig" .) }}
  - {name: tika-config, mountPath: /run/tika-sizer/config, readOnly: true}
  {{- end }}
  {{- if include "tika-sizer.hasFiles" . }}
  - {name: tika-files, mountPath: /tika-config, readOnly: true}
  {{- end }}
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- $settings := pick .Values "resources" "securityContext" "startupProbe" "readinessProbe" "livenessProbe" }}
{{- if include "tika-sizer.tikaProbesGuard" . }}
{{- $health := list "/run/tika-sizer/bin/tika-sizer-static" "health" "--output-dir=/run/tika-sizer/out" (print "--tika-port=" (include "tika-sizer.tikaPort" .)) }}
{{- $_ := omit .Values.livenessProbe "httpGet" | merge (dict "exec" (dict "command" $health)) | set $settings "livenessProbe" }}
{{- end }}
{{- with $settings }}
{{ toYaml . }}
{{- end }}
{{- end }}
