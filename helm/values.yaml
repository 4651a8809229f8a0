replicaCount: 1

# The stock Tika image, 4.x or 3.x. A tag with "-full" also budgets for OCR.
image:
  repository: apache/tika
  tag: 4.1.0-1
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Tika's resources: what the sizer plans for. Requests default to the limits.
resources:
  limits:
    cpu: "4"
    memory: 4Gi

# Your Tika config, from one of three places: JSON for Tika 4, XML for Tika 3.
config:
  inline: ""
  existingConfigMap: ""
  existingSecret: ""
  # Its key in the ConfigMap or Secret. Default: tika-config.json, or tika-config.xml for Tika 3.
  key: ""

sizer:
  # sidecar: follows resizes. Needs Kubernetes 1.29.
  # init:    sizes once for each pod.
  # exec:    sizes at each start of Tika's container; a memory resize restarts it.
  mode: sidecar
  # Watch Tika's real memory, and end one fork before the kernel ends them all. Init mode has no guard.
  guard: true
  # No public image exists: build deploy/Containerfile and push it to your registry.
  image:
    repository: tika-sizer
    # Default: the chart's appVersion.
    tag: ""
    pullPolicy: IfNotPresent
  # The stock tag that Tika's image is built on, such as 4.1.0-full, if image.tag does not say.
  tikaVersion: ""
  # Read the pod from the Kubernetes API, and post warnings as Events. Adds a Role. Not in exec mode.
  kubernetesApi: false
  # After a shrink, end the forks that are too large, so that Tika starts them again. Sidecar mode only.
  recycleForks: false
  # How long a busy fork may go on before that. Default: 30.
  recycleGraceSeconds: null
  # More options for the sizer, such as ["--min-heap", "2Gi"].
  extraArgs: []
  # In sidecar mode, elastic heaps need a CPU request of 250m, and no CPU limit (null) or one of 1 or more.
  # With less, as here, the guard may be too late, so the heaps stay fixed.
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      cpu: 250m
      memory: 32Mi

# Prometheus metrics, at /metrics on this port of the pod. In exec mode they add a container. Not in init mode.
metrics:
  enabled: false
  port: 9464

# For Tika's container. A JDK_JAVA_OPTIONS in extraEnv is kept, with the sizer's options after it.
extraEnv: []
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
# Replaces the image's entrypoint. In exec mode the default is the stock image's, restated.
command: []

service:
  type: ClusterIP
  port: 9998
  annotations: {}

startupProbe:
  httpGet: {path: /version, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /version, port: http}
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /version, port: http}
  timeoutSeconds: 10
  failureThreshold: 6

# The user is set on the pod because Tika and the sizer must share it. 35002 is the stock image's.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 35002
  runAsGroup: 35002
  fsGroup: 35002
  seccompProfile:
    type: RuntimeDefault
# For every container.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# An existing account. Without one, the chart makes its own if sizer.kubernetesApi is on.
serviceAccountName: ""
fullnameOverride: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
