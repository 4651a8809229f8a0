{{- include "tika-sizer.resolve" . -}}
{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tika-sizer.selector" . | nindent 6 }}
  # Without Egress here, Kubernetes would take an empty list of rules to allow everything.
  policyTypes: [Ingress, Egress]
  egress: {{ toJson .Values.networkPolicy.egress }}
  ingress:
    - ports:
        - port: {{ include "tika-sizer.tikaPort" . }}
        {{- range .Values.extraPorts }}
        - {port: {{ int .containerPort }}, protocol: {{ .protocol | default "TCP" }}}
        {{- end }}
      {{- if not .Values.networkPolicy.allowExternal }}
      from:
        - podSelector:
            matchLabels:
              {{- include "tika-sizer.clientLabel" . | nindent 14 }}
        {{- range .Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
    {{- with include "tika-sizer.metricsPort" . }}
    - ports:
        - port: {{ . }}
      {{- with $.Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- end }}
