# After the version's component: no gate, and the image's own entrypoint. Use it if Tika serves TLS, has a port other
# than 9998 or a metricsPort, or if your image has an entrypoint of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            initContainers:
              - name: sizer
                env: [{name: TIKA_SIZER_GATE_ADDRESS, $patch: delete}]
            containers:
              - name: tika
                command: null
