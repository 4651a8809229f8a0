apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
resolvConf: ""
# For `kubectl exec`. The guest has no network device, so only its own API server can call.
address: 192.0.2.10
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# The disks are tmpfs, and no image could be pulled again once collected.
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
runtimeRequestTimeout: 10m
# How long a downward API volume may lag. The default is a minute.
syncFrequency: 15s
