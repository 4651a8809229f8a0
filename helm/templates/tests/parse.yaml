{{- include "tika-sizer.resolve" . -}}
{{- $name := include "tika-sizer.fullname" . -}}
# /version answers even when no fork can start, so the test parses a document.
# It borrows Tika's image, which has bash but no curl, so that there is no third image to mirror.
apiVersion: v1
kind: Pod
metadata:
  name: {{ trunc 58 $name | trimSuffix "-" }}-test
  namespace: {{ include "tika-sizer.namespace" . | quote }}
  labels:
    app.kubernetes.io/name: tika-test
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
    {{- if .Values.networkPolicy.enabled }}
    {{- include "tika-sizer.clientLabel" . | nindent 4 }}
    {{- end }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    {{- .Values.podSecurityContext | default dict | toYaml | nindent 4 }}
  containers:
    - name: parse
      {{- include "tika-sizer.image" .Values.image | nindent 6 }}
      env:
        - {name: HOST, value: "$({{ upper $name | replace "-" "_" }}_SERVICE_HOST)"}
        - {name: PORT, value: {{ quote .Values.service.port }}}
      command:
        - bash
        - -ec
        - |
          text="sized and parsing"
          exec 3<>"/dev/tcp/$HOST/$PORT"
          printf '%s\r\n' "PUT /tika HTTP/1.0" "Content-Type: text/plain" "Content-Length: ${#text}" "" >&3
          printf %s "$text" >&3
          read -r -d '' reply <&3 || true
          echo "$reply"
          [[ $reply == HTTP/1.?\ 200*"$text"* ]]
      {{- with pick .Values.sizer "resources" | merge (pick .Values "securityContext") }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
  {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
  {{- with $value }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
