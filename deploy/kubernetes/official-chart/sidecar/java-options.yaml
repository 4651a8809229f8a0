# Only the source of a replacement: Kustomize leaves it out of the result.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tika-sizer-java-options
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  last: "@/run/tika-sizer/out/parent.args"
