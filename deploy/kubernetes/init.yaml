# Tika 4 with the sizer as an init container. Each pod is sized once, so do not resize it in place.
# Nothing stays to guard Tika, so its heaps are fixed: sidecar.yaml has the guard and elastic heaps.
# Replace the sizer's image with the one that you built and pushed: see docs/kubernetes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tika
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tika}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tika}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 320
      securityContext:
        runAsNonRoot: true
        runAsUser: 35002
        runAsGroup: 35002
        fsGroup: 35002
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: sizer
          image: tika-sizer:0.1.0
          # Tika's preStop hook needs the static program.
          command: [tika-sizer-static, install, /run/tika-sizer/bin, --, tika-sizer]
          args:
            - write
            - --output-dir=/run/tika-sizer/out
            - --downward-dir=/run/tika-sizer/limits
            - --declared-limits=cpu,memory
            # Keep it the same as Tika's tag, and add --ocr for a -full one.
            - --tika-version=4.1.0-1
          volumeMounts:
            - {name: sizer-out, mountPath: /run/tika-sizer/out}
            - {name: sizer-limits, mountPath: /run/tika-sizer/limits, readOnly: true}
            - {name: sizer-bin, mountPath: /run/tika-sizer/bin}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 250m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: tika
          # The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 4.1.0 or with a published image.
          image: apache/tika:4.1.0-1
          args: [-c, /run/tika-sizer/out/tika-config.json]
          env:
            # Your own options go before the @file.
            - {name: JDK_JAVA_OPTIONS, value: "@/run/tika-sizer/out/parent.args"}
          ports:
            - {name: http, containerPort: 9998}
          startupProbe:
            httpGet: {path: /version, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /version, port: http}
            timeoutSeconds: 5
          # Tika drops its requests on SIGTERM, so wait for them first.
          lifecycle:
            preStop:
              exec:
                command: [/run/tika-sizer/bin/tika-sizer-static, drain, --tika-port=9998, --delay=5, --timeout=300]
          volumeMounts:
            - {name: tika-tmp, mountPath: /tmp}
            - {name: sizer-bin, mountPath: /run/tika-sizer/bin, readOnly: true}
            - {name: sizer-out, mountPath: /run/tika-sizer/out, readOnly: true}
          # If you remove a limit, remove it from --declared-limits and its file from sizer-limits too.
          resources:
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        # On disk: in memory, Tika's temp files would count against its limit.
        - name: tika-tmp
          emptyDir: {}
        - name: sizer-out
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
        - name: sizer-limits
          downwardAPI:
            items:
              - path: memory_limit
                resourceFieldRef: {containerName: tika, resource: limits.memory, divisor: "1"}
              - path: cpu_limit
                resourceFieldRef: {containerName: tika, resource: limits.cpu, divisor: 1m}
        - name: sizer-bin
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: tika
spec:
  selector: {app.kubernetes.io/name: tika}
  ports:
    - {name: http, port: 9998, targetPort: http}
