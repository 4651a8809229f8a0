# Tika 4 with the sizer as a native sidecar, which guards it, has the gate and follows in-place resizes.
# Needs Kubernetes 1.29.
# For a -full tag, which has OCR, also uncomment the three lines that end in "# OCR".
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
      # With one user for both, this lets the sidecar read the limits that are enforced on Tika, and guard it.
      shareProcessNamespace: true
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
            - watch
            - --output-dir=/run/tika-sizer/out
            - --downward-dir=/run/tika-sizer/limits
            - --declared-limits=cpu,memory
            - --pid=auto
            - --guard
            # Clients reach the gate. For TLS in Tika, remove this line and Tika's command.
            - --gate-address=:9998
            # Keep it the same as Tika's tag.
            - --tika-version=4.1.0-1
            # - --ocr # OCR
          restartPolicy: Always
          # Holds Tika back until the files are there.
          startupProbe:
            exec:
              command: [tika-sizer-static, ready, --output-dir=/run/tika-sizer/out]
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 120
          # Fails when the heaps are elastic and no guard answers. The sidecar then restarts, and Tika runs on.
          livenessProbe:
            exec:
              command: [tika-sizer-static, ready, --output-dir=/run/tika-sizer/out]
            timeoutSeconds: 10
            # A sidecar that hangs would otherwise get the pod's whole grace period, with Tika unguarded.
            terminationGracePeriodSeconds: 5
          volumeMounts:
            - {name: sizer-out, mountPath: /run/tika-sizer/out}
            - {name: sizer-limits, mountPath: /run/tika-sizer/limits, readOnly: true}
            - {name: sizer-bin, mountPath: /run/tika-sizer/bin}
            - {name: sizer-tmp, mountPath: /tmp}
          # The guard needs CPU just when Tika takes all that it can. If you give it less, add --fixed-heaps.
          resources:
            requests: {cpu: 250m, memory: 64Mi}
            limits: {cpu: "1", memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: tika
          # The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 4.1.0 or with a published image.
          image: apache/tika:4.1.0-1
          # The stock entrypoint, but on loopback, behind the gate.
          command:
            - java
            - -cp
            - /opt/tika-server/*:/opt/tika-server/lib/*:/tika-extras/*
            - org.apache.tika.server.core.TikaServerCli
            - -h
            - 127.0.0.1
            - -p
            - "19998"
          args: [-c, /run/tika-sizer/out/tika-config.json]
          env:
            # Your own options go before the @file.
            - {name: JDK_JAVA_OPTIONS, value: "@/run/tika-sizer/out/parent.args"}
            # - {name: OMP_THREAD_LIMIT, value: "1"} # OCR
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
            # Puts the OCR queue's stand-in for tesseract first on PATH. The stock image has nothing there.
            # - {name: sizer-out, mountPath: /usr/local/sbin, readOnly: true} # OCR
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
        # For the large uploads and answers that the gate keeps.
        - name: sizer-tmp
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
