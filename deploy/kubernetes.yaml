# Three nodes, spread over zones. Change the image, the brokers and the sizes, and make the secret:
#
#     kubectl create secret generic page-views-tokens --from-file=tokens
apiVersion: v1
kind: Service
metadata:
  name: page-views
  labels: &labels
    app.kubernetes.io/name: page-views
spec:
  clusterIP: None
  # Ready means safe to restart the next pod. A pod that is not must still be reached, by its peers
  # and by queries.
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - name: http
      port: 7070
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: page-views
spec:
  # No more than standby.replicas.
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: page-views
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: page-views
spec:
  serviceName: page-views
  replicas: 3
  # Pods start together, so that each finds its tasks on its own disk. Updates still go one by one.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: page-views
  template:
    metadata:
      labels: *labels
    spec:
      # Longer than handover.timeout.ms.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: *labels
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: node
          image: page-views:1
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # Kubernetes 1.35 copies this label from the node. Without it, the pod has no rack.
            - name: LEAT_RACK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
            - name: LEAT_BOOTSTRAP_SERVERS
              value: kafka:9092
            - name: LEAT_STATE_DIR
              value: /var/lib/leat
            - name: LEAT_HTTP_LISTEN
              value: 0.0.0.0:7070
            - name: LEAT_HTTP_ADVERTISE
              value: $(POD).page-views.$(NAMESPACE).svc:7070
            - name: LEAT_HTTP_TOKENS_FILE
              value: /etc/leat/tokens
          ports:
            - name: http
              containerPort: 7070
          startupProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {port: http, path: "/readyz?caught_up"}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # The defaults of threads and memory.bytes follow the limits.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/leat}
            - {name: tokens, mountPath: /etc/leat, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tokens
          secret:
            secretName: page-views-tokens
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
