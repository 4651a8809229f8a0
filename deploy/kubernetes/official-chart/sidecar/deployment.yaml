apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 320
      initContainers:
        - name: sizer
          image: tika-sizer:0.1.0
          # Tika's preStop hook needs the static program.
          command: [tika-sizer-static, install, /run/tika-sizer/bin, --, tika-sizer]
          # No --declared-limits, as a patch cannot know them: the sizer asks Tika's process instead.
          args:
            - watch
            - --output-dir=/run/tika-sizer/out
            - --downward-dir=/run/tika-sizer/limits
            - --pid=auto
            - --guard
          env:
            # Clients reach the gate, at the chart's default port.
            - {name: TIKA_SIZER_GATE_ADDRESS, value: ":9998"}
          restartPolicy: Always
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
            # The official chart's user for Tika. The two must be the same.
            runAsUser: 35002
            runAsGroup: 35002
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tika
          # The stock entrypoint, but on loopback, behind the gate. The class path has the places of both Tika 3 and
          # Tika 4, and java skips those that are not there.
          command:
            - /bin/sh
            - -c
            - exec java -cp "/opt/tika-server/*:/opt/tika-server/lib/*:/tika-server-standard-${TIKA_VERSION}.jar:/tika-extras/*" "$@"
            - sh
            - org.apache.tika.server.core.TikaServerCli
            - -h
            - 127.0.0.1
            - -p
            - "19998"
          # Tika drops its requests on SIGTERM, so wait for them first.
          lifecycle:
            preStop:
              exec:
                command: [/run/tika-sizer/bin/tika-sizer-static, drain, --delay=5, --timeout=300]
          volumeMounts:
            - {name: sizer-bin, mountPath: /run/tika-sizer/bin, readOnly: true}
            - {name: sizer-out, mountPath: /run/tika-sizer/out, readOnly: true}
      volumes:
        - name: sizer-out
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
        - name: sizer-limits
          downwardAPI:
            items:
              - path: memory_limit
                resourceFieldRef: {containerName: tika, resource: limits.memory, divisor: "1"}
              - path: cpu_limit
                resourceFieldRef: {containerName: tika, resource: limits.cpu, divisor: 1m}
              - path: cpu_request
                resourceFieldRef: {containerName: tika, resource: requests.cpu, divisor: 1m}
              - path: memory_request
                resourceFieldRef: {containerName: tika, resource: requests.memory, divisor: "1"}
        - name: sizer-bin
          emptyDir: {}
        # For the large uploads and answers that the gate keeps.
        - name: sizer-tmp
          emptyDir: {}
