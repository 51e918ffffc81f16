# An app with Turnmark as a native sidecar, for Kubernetes 1.29 or later. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: turnmark
data:
  turnmark.yaml: |
    data_dir: /data
    # The replicas share one dashboard, budget and deletion. Without it, each has a store of its own in /data.
    store:
      url: ${env:DATABASE_URL}
    retention: {max_size: 2GiB}
    backlog: {max_size: 4GiB}
    health: {listen: "0.0.0.0:13133"}
---
apiVersion: v1
kind: Service
metadata:
  name: agent
spec:
  clusterIP: None
  selector: { app: agent }
---
# A StatefulSet, so that a replaced pod finds its backlog again.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  serviceName: agent
  replicas: 2
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      # The app's own 30 s, and then up to 28 s for Turnmark.
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      initContainers:
        - name: turnmark
          image: registry.example.com/turnmark:0.2.0
          # A native sidecar: it is ready before the app starts, and is stopped after the app has ended.
          restartPolicy: Always
          envFrom:
            - secretRef: { name: turnmark }
          ports:
            - { name: health, containerPort: 13133 }
          startupProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          # No readiness probe: a full disk here must not take the app out of its Service.
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: turnmark-config, mountPath: /etc/turnmark, readOnly: true }
            - { name: turnmark-data, mountPath: /data }
            - { name: turnmark-tmp, mountPath: /tmp }
      containers:
        - name: app
          image: registry.example.com/your-app:1.0.0
          env:
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://127.0.0.1:4318' }
            - { name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf }
      volumes:
        - name: turnmark-config
          configMap: { name: turnmark }
        - name: turnmark-tmp
          emptyDir: { sizeLimit: 256Mi }
  volumeClaimTemplates:
    - metadata:
        name: turnmark-data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
