# For a 4.x tag, when the chart's tikaConfig holds your JSON. The chart names that file .xml all the same.
# The sizer is tested with Tika 4.0.0, and has never been run with 4.1.0 or with a published image.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../sidecar]
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args, value: [-c, /tika-config/tika-config.xml]}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: /run/tika-sizer/out/tika-config.json}
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --config=/tika-config/tika-config.xml}
      - op: add
        path: /spec/template/spec/initContainers/0/volumeMounts/-
        value: {name: tika-config, mountPath: /tika-config, readOnly: true}
