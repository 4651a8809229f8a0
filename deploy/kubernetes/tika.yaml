# Tika 4, plain or -full, with one word before its command. Choose Tika's tag and its limits.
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
          command: [tika-sizer-static, install, /opt/tika-sizer]
          volumeMounts:
            - {name: sizer-bin, mountPath: /opt/tika-sizer}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: tika
          # The sizer is tested with Tika 4.0.0 and 3.3.2, and has never been run with 4.1.0 or with a published image.
          image: apache/tika:4.1.0-1
          resources:
            limits: {cpu: "2", memory: 2Gi}
          # A pod can only replace an entrypoint, so the stock one follows the first word.
          command:
            - /opt/tika-sizer/tika-sizer-static
            - java
            - -cp
            - /opt/tika-server/*:/opt/tika-server/lib/*:/tika-extras/*
            - org.apache.tika.server.core.TikaServerCli
            - -h
            - 0.0.0.0
          ports:
            - {name: http, containerPort: 9998}
          startupProbe:
            httpGet: {path: /version, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            exec:
              command: [/opt/tika-sizer/tika-sizer-static, health]
            timeoutSeconds: 10
            failureThreshold: 6
          # Tika drops its requests on SIGTERM, so wait for them first.
          lifecycle:
            preStop:
              exec:
                command: [/opt/tika-sizer/tika-sizer-static, drain, --delay=5]
          volumeMounts:
            - {name: tika-tmp, mountPath: /tmp}
            - {name: sizer-bin, mountPath: /opt/tika-sizer, readOnly: true}
          securityContext: *restricted
      volumes:
        # On disk: in memory, Tika's temp files would count against its limit.
        - name: tika-tmp
          emptyDir: {}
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
