# For a 4.x tag, when the chart's tikaConfig is not set.
# The sizer is tested with Tika 4.0.0, and has never been run with 4.1.0 or with a published image.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../sidecar]
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      # Fails when tikaConfig is set, which would otherwise be lost: use tika-4-config then.
      - {op: test, path: /spec/template/spec/containers/0/args, value: null}
      - {op: add, path: /spec/template/spec/containers/0/args, value: [-c, /run/tika-sizer/out/tika-config.json]}
