# For a -full tag, after the version's component: budgets for tesseract, and keeps it to one thread.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --ocr}
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: tika
                env: [{name: OMP_THREAD_LIMIT, value: "1"}]
