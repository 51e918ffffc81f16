# Receivers and workers around a Kafka cluster and a PostgreSQL that you already have. See docs/deployment.md and docs/scaling.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: turnmark-gateway
data:
  turnmark.yaml: |
    data_dir: /data
    store:
      url: ${env:DATABASE_URL}
    # For the store. The topics have their own retention.
    retention: {max_size: 20GiB}
    kafka:
      role: ${env:TURNMARK_ROLE}
      brokers: ["${env:KAFKA_BROKER}"]
      sasl:
        mechanism: ${env:KAFKA_MECHANISM:-PLAIN}
        username: ${env:KAFKA_USERNAME}
        password: ${env:KAFKA_PASSWORD}
    receivers:
      http: {listen: "0.0.0.0:4318", token: "${env:TURNMARK_INGEST_TOKEN}"}
      grpc: {listen: "0.0.0.0:4317", token: "${env:TURNMARK_INGEST_TOKEN}"}
    admin: {listen: "0.0.0.0:4380", token: "${env:TURNMARK_ADMIN_TOKEN}"}
    health: {listen: "0.0.0.0:13133"}
---
apiVersion: v1
kind: Service
metadata:
  name: turnmark
spec:
  selector: { app: turnmark, role: receiver }
  ports:
    - { name: otlp-http, port: 4318, targetPort: otlp-http }
    - { name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnmark-receiver
spec:
  # Any receiver takes any request.
  replicas: 2
  selector:
    matchLabels: { app: turnmark, role: receiver }
  template:
    metadata:
      labels: { app: turnmark, role: receiver }
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 1000
      containers:
        - name: turnmark
          image: registry.example.com/turnmark:0.2.0
          envFrom:
            - secretRef: { name: turnmark }
          env:
            - { name: TURNMARK_ROLE, value: receiver }
          ports:
            - { name: otlp-http, containerPort: 4318 }
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: health, containerPort: 13133 }
          startupProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 256Mi }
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
          # Lets the Service stop sending to it first. The `sleep` action needs Kubernetes 1.30.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
      volumes:
        - name: turnmark-config
          configMap: { name: turnmark-gateway }
        - name: turnmark-data
          emptyDir: { sizeLimit: 256Mi }
        - name: turnmark-tmp
          emptyDir: { sizeLimit: 256Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnmark-worker
spec:
  # At most kafka.partitions, and best a number that divides it.
  replicas: 3
  selector:
    matchLabels: { app: turnmark, role: worker }
  template:
    metadata:
      labels: { app: turnmark, role: worker }
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 1000
      containers:
        - name: turnmark
          image: registry.example.com/turnmark:0.2.0
          envFrom:
            - secretRef: { name: turnmark }
          env:
            - { name: TURNMARK_ROLE, value: worker }
          ports:
            - { name: health, containerPort: 13133 }
          startupProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: '1', memory: 1Gi }
            limits: { memory: 2Gi }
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
      volumes:
        - name: turnmark-config
          configMap: { name: turnmark-gateway }
        - name: turnmark-data
          emptyDir: { sizeLimit: 2Gi }
        - name: turnmark-tmp
          emptyDir: { sizeLimit: 256Mi }
