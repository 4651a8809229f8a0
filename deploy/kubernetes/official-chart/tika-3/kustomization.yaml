# For a 3.x tag. Tika takes only parent.args, and its XML config stays as the chart passes it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../sidecar]
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --tika-version=3}
