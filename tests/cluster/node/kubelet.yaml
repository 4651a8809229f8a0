apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
resolvConf: ""
# Nothing calls the kubelet: the tests read logs and volumes from the node's own files.
enableServer: false
authentication:
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# The disks are tmpfs, and no image could be pulled again once collected.
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
runtimeRequestTimeout: 10m
# How long a downward API volume may lag. The default is a minute.
syncFrequency: 15s
