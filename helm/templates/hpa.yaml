{{- include "tika-sizer.resolve" . -}}
{{- with .Values.autoscaling }}
{{- if .enabled }}
apiVersion: {{ .apiVersion | default "autoscaling/v2" }}
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tika-sizer.metadata" (list $) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "tika-sizer.fullname" $ | quote }}}
  minReplicas: {{ dig "minReplicas" 1 . | int }}
  maxReplicas: {{ .maxReplicas | default 100 | int }}
  {{- with .behavior }}
  behavior: {{ toJson . }}
  {{- end }}
  metrics:
    {{- range $resource, $percent := dict "cpu" .targetCPUUtilizationPercentage "memory" .targetMemoryUtilizationPercentage }}
    {{- if $percent }}
    - type: Resource
      resource:
        name: {{ $resource }}
        target: {type: Utilization, averageUtilization: {{ int $percent }}}
    {{- end }}
    {{- end }}
    {{- with .targetWaitingRequests }}
    - type: Pods
      pods:
        metric: {name: tika_sizer_requests_waiting}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
    {{- with .targetBusyForks }}
    - type: Pods
      pods:
        metric:
          name: tika_sizer_forks
          selector: {matchLabels: {state: busy}}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
{{- end }}
{{- end }}
