{{- include "tika-sizer.resolve" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "tika-sizer.metadata" (list $ (pick .Values.service "annotations")) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "tika-sizer.selector" . | nindent 4 }}
    {{- if has .Values.handover (list "switch" "done") }}
    {{- include "tika-sizer.sizedLabel" . | nindent 4 }}
    {{- end }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
    {{- range .Values.service.extraPorts }}
    - {{ toJson . }}
    {{- end }}
