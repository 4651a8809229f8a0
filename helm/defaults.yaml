# What the word `default` stands for in values.yaml: this chart's own value, or with officialDefaults that of
# apache/tika-helm 3.3.0. Where a column is missing, the value is left unset.
image.tag: {own: 4.1.0-1, official: 3.3.0.0-full}
# exec has elastic heaps with no second container, so it adds nothing to the pod's requests.
sizer.mode: {own: sidecar, official: exec}

resources.limits.cpu: {own: "4", official: "2"}
resources.limits.memory: {own: 4Gi, official: 2000Mi}
resources.requests.cpu: {official: "1"}
resources.requests.memory: {official: 1500Mi}
autoscaling.targetMemoryUtilizationPercentage: {official: 80}

readinessProbe.initialDelaySeconds: {official: 15}
readinessProbe.periodSeconds: {official: 5}
readinessProbe.timeoutSeconds: {own: 5, official: 30}
readinessProbe.failureThreshold: {official: 20}
livenessProbe.initialDelaySeconds: {official: 15}
livenessProbe.periodSeconds: {official: 5}
livenessProbe.timeoutSeconds: {own: 10, official: 30}
livenessProbe.failureThreshold: {own: 6, official: 20}

# 35002 is the stock image's user. Either way every container gets it, as Tika and the sizer must share one.
podSecurityContext.runAsUser: {own: 35002}
podSecurityContext.runAsGroup: {own: 35002}
podSecurityContext.fsGroup: {own: 35002}
podSecurityContext.runAsNonRoot: {own: true}
securityContext.runAsUser: {official: 35002}
securityContext.runAsGroup: {official: 35002}
securityContext.runAsNonRoot: {official: true}
automountServiceAccountToken: {own: false}
