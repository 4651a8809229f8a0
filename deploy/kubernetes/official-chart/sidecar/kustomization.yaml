# What every version shares. Use it through tika-3, tika-4 or tika-4-config.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - java-options.yaml
patches:
  - path: deployment.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
# A patch would overwrite the user's JDK_JAVA_OPTIONS. An index past the end appends to it.
replacements:
  - source: {kind: ConfigMap, name: tika-sizer-java-options, fieldPath: data.last}
    targets:
      - select: {kind: Deployment, labelSelector: app.kubernetes.io/name=tika}
        fieldPaths:
          - spec.template.spec.containers.[name=tika].env.[name=JDK_JAVA_OPTIONS].value
        options: {create: true, delimiter: " ", index: 9999}
