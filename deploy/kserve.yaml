apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: rowcast
spec:
  predictor:
    enableServiceLinks: false
    containers:
      - name: kserve-container # KServe mounts the store only into a container of this name.
        image: rowcast:0.2.0 # Where you pushed the image.
        ports:
          - {containerPort: 8000, protocol: TCP}
        env:
          - {name: PROTOCOL, value: v2}
          - {name: STORAGE_URI, value: "pvc://rowcast-store/"}
          - {name: ROWCAST_STORE, value: /mnt/models}
          - name: ROWCAST_API_KEY
            valueFrom:
              secretKeyRef: {name: rowcast, key: api-key}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8000}
        resources:
          requests: {cpu: 500m, memory: 256Mi}
          limits: {cpu: "1", memory: 1Gi}
        securityContext:
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
