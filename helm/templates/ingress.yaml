{{- include "tika-sizer.resolve" . -}}
{{- if .Values.ingress.enabled }}
{{- $service := dict "name" (include "tika-sizer.fullname" .) "port" (dict "number" (int .Values.service.port)) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tika-sizer.metadata" (list $ .Values.ingress) | nindent 2 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tls }}
  tls: {{ toJson . }}
  {{- end }}
  rules:
    {{- range .Values.ingress.hosts }}
    - host: {{ .host | default "" | quote }}
      http:
        paths:
          {{- range .paths | default (list (dict "path" "/" "pathType" "Prefix")) }}
          - path: {{ quote .path }}
            pathType: {{ .pathType | default "ImplementationSpecific" | quote }}
            backend: {service: {{ toJson $service }}}
          {{- end }}
    {{- end }}
{{- end }}
