# Three replicated nodes. docs/installing.md says how to make the image and the secret.

# Gives each node a name, also while it is a standby.
apiVersion: v1
kind: Service
metadata:
  name: trunkline-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: trunkline}
  ports:
    - {name: cluster, port: 61619}
---
# Only the leader is ready, so this leads to it.
apiVersion: v1
kind: Service
metadata:
  name: trunkline
spec:
  selector: {app: trunkline}
  ports:
    - {name: openwire, port: 61616}
    - {name: amqp, port: 5672}
    - {name: stomp, port: 61613}
    - {name: mqtt, port: 1883}
    - {name: websocket, port: 61614}
    - {name: http, port: 8161}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: trunkline
data:
  trunkline.toml: |
    memory_limit = "512MB"

    [cluster]
    nodes = ["trunkline-0.trunkline-nodes", "trunkline-1.trunkline-nodes", "trunkline-2.trunkline-nodes"]
    certificate = "/etc/trunkline-secret/node.crt"
    key = "/etc/trunkline-secret/node.key"
    ca = "/etc/trunkline-secret/ca.crt"

    [security]
    users_file = "/etc/trunkline-secret/users.toml"

    [http]
    allowed_hosts = ["trunkline"]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: trunkline
spec:
  serviceName: trunkline-nodes
  replicas: 3
  # A standby never becomes ready, so starting or updating the nodes in turn would wait for ever.
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: trunkline}
  template:
    metadata:
      labels: {app: trunkline}
    spec:
      # Kubernetes would name its variables for the services TRUNKLINE_*, as the program names its own.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: trunkline}
      containers:
        - name: trunkline
          image: trunkline:0.1.0
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: TRUNKLINE_CLUSTER_ADDRESS, value: $(POD).trunkline-nodes}
            - {name: TRUNKLINE_CONFIG, value: /etc/trunkline/trunkline.toml}
            - {name: TRUNKLINE_LOG_FORMAT, value: json}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          startupProbe:
            httpGet: {path: /healthz, port: 8161}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /healthz, port: 8161}
          readinessProbe:
            httpGet: {path: /readyz, port: 8161}
            periodSeconds: 1
            failureThreshold: 1
          volumeMounts:
            - {name: data, mountPath: /var/lib/trunkline}
            - {name: config, mountPath: /etc/trunkline}
            - {name: secret, mountPath: /etc/trunkline-secret}
      volumes:
        - {name: config, configMap: {name: trunkline}}
        - {name: secret, secret: {secretName: trunkline, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
