# README.md describes each value. The word `default` stands for the value in defaults.yaml.

# Take the defaults and the names of apache/tika-helm. Set this to upgrade a release of that chart, and keep it set.
officialDefaults: false
# For that upgrade with no failed request: overlap, then switch, then done.
handover: ""

replicaCount: 1

# The stock Tika image, 4.x or 3.x. A tag with "-full" also budgets for OCR.
# The sizer is tested with Tika 4.0.0 and 3.3.2. It has never been run with the default tag, or with a published image.
image:
  repository: apache/tika
  tag: default # 4.1.0-1
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# The chart also follows global.imageRegistry, for a repository that names no registry, and global.imagePullSecrets.

# Tika's resources: what the sizer plans for. Set a limit to null to remove it.
resources:
  limits:
    cpu: default # 4
    memory: default # 4Gi
  requests:
    cpu: default # the limit
    memory: default # the limit
resizePolicy: []

# Your Tika config, from one of three places: JSON for Tika 4, XML for Tika 3.
config:
  inline: ""
  existingConfigMap: ""
  existingSecret: ""
  # Its key in the ConfigMap or Secret. Default: tika-config.json, or tika-config.xml for Tika 3.
  key: ""
  # The probes ask for this URL's path.
  base_url: ""
# The official chart's name for config.inline.
tikaConfig: ""
# More files, by name, in /tika-config.
additionalConfigs: {}

sizer:
  # sidecar: follows resizes. Needs Kubernetes 1.29.
  # init:    sizes once for each pod.
  # exec:    sizes at each start of Tika's container; a memory resize restarts it.
  mode: default # sidecar
  # Watch Tika's real memory, and end one fork before the kernel ends them all. Init mode has no guard.
  guard: true
  # With the guard, requests pass through the gate, which queues them and runs again those that a bad document took
  # with it. By default it is on wherever the chart can tell that it works, and the notes say if it is not.
  # false turns it off. true also turns it on in a sidecar where the chart is unsure, as with an image of your own.
  gate: default
  # With the guard, scans wait for CPU and memory before tesseract runs. For that, sidecar mode mounts a volume over
  # /usr/local/sbin in a Tika with OCR. If your own image has files there, use exec mode or turn this off.
  ocrQueue: true
  # No public image exists: build deploy/Containerfile and push it to your registry.
  image:
    repository: tika-sizer
    # Default: the chart's appVersion.
    tag: ""
    digest: ""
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
  extraEnv: []
  # In sidecar mode, elastic heaps need a CPU request of 250m, and no CPU limit (null) or one of 1 or more.
  # With less the guard may be too late, so the heaps stay fixed.
  resources:
    requests:
      cpu: default # 250m for a sidecar that guards, and else 10m
      memory: default # 64Mi for a sidecar with the gate, and else 32Mi
    limits:
      cpu: default # 1 for a sidecar that guards, and else 250m
      memory: default # 64Mi for a sidecar with the gate, and else 32Mi

# Tika drops its requests on SIGTERM, so a preStop hook waits for them first.
drain:
  enabled: true
  # For the Service, and any load balancer, to stop sending requests.
  delaySeconds: 5
  # The longest wait for those in flight.
  timeoutSeconds: 300
# Default: the two above, and 15 seconds more.
terminationGracePeriodSeconds: null
lifecycle: {}
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 25%
    maxUnavailable: 0
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
  # Takes the place of maxUnavailable.
  minAvailable: null

autoscaling:
  enabled: false
  apiVersion: autoscaling/v2
  minReplicas: 1
  maxReplicas: 100
  targetCPUUtilizationPercentage: 80
  # A poor signal: a JVM's memory follows its largest document, not its queue.
  targetMemoryUtilizationPercentage: default # none
  # The average number of busy forks in a pod, such as 0.7. Needs metrics, and an adapter that serves them.
  targetBusyForks: null
  # The average number of requests that wait in a pod's gate, such as 2. Needs the same.
  targetWaitingRequests: null
  behavior: {}

# Prometheus metrics, at /metrics on this port of the pod. Not in init mode.
metrics:
  enabled: false
  port: 9464
  # These two need the Prometheus Operator.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  rules:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# For Tika's container. A JDK_JAVA_OPTIONS in extraEnv is kept, with the sizer's options after it.
extraEnv: []
# The official chart's name for extraEnv.
env: []
envFrom: []
extraArgs: []
extraPorts: []
extraVolumes: []
extraVolumeMounts: []
# Replaces the image's entrypoint. In exec mode, and behind a sidecar's gate, the default is the stock one, restated.
command: []
# Kubernetes evicts the pod if Tika's temp files pass this, such as 10Gi.
tmpSizeLimit: ""

extraContainers: []
extraInitContainers: []

service:
  type: ClusterIP
  port: 9998
  annotations: {}
  extraPorts: []

# Tika has no authentication.
ingress:
  enabled: false
  className: ""
  annotations: {}
  hosts:
    - host: chart-example.local
      paths: []
  tls: []

networkPolicy:
  enabled: false
  # Otherwise only pods with the label FULLNAME-client: "true", and the peers in `from`, reach Tika.
  allowExternal: false
  # More peers that may reach Tika, as in a NetworkPolicy. For an ingress controller:
  #   - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress-nginx}}
  from: []
  # Where the pod may connect to, as a NetworkPolicy's egress rules. [{}] is anywhere, and [] is nowhere.
  egress: [{}]
  # Who may read the metrics. Default: anyone.
  metricsFrom: []

# Each is a Kubernetes probe. It may also have the official chart's `scheme`: HTTP, HTTPS or TCP.
startupProbe:
  httpGet: {path: /version, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /version, port: http}
  initialDelaySeconds: default
  periodSeconds: default
  timeoutSeconds: default # 5
  failureThreshold: default
livenessProbe:
  httpGet: {path: /version, port: http}
  initialDelaySeconds: default
  periodSeconds: default
  timeoutSeconds: default # 10
  failureThreshold: default # 6

# By default the pod runs as the stock image's user, 35002.
podSecurityContext:
  runAsNonRoot: default
  runAsUser: default
  runAsGroup: default
  fsGroup: default
  seccompProfile:
    type: RuntimeDefault
# For each of the chart's containers.
securityContext:
  runAsNonRoot: default
  runAsUser: default
  runAsGroup: default
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# An existing account.
serviceAccountName: ""
serviceAccount:
  # By default there is one if the values below, sizer.kubernetesApi or officialDefaults call for it.
  create: default
  name: ""
  annotations: {}
automountServiceAccountToken: default # false

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
