apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowcast
spec:
  # No `replicas`: the autoscaler owns the number, and every apply would reset it.
  selector:
    matchLabels: {app.kubernetes.io/name: rowcast}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rowcast}
    spec:
      enableServiceLinks: false # Or our Service would set ROWCAST_PORT to tcp://...
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # The server drains for 3 s, and gives requests 20 s more.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rowcast
          image: rowcast
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: ROWCAST_LOG_FORMAT, value: json}
            - name: ROWCAST_API_KEY # Not optional, so that a missing secret cannot open the server.
              valueFrom:
                secretKeyRef: {name: rowcast, key: api-key}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
