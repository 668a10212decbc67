apiVersion: v1
kind: Service
metadata:
  name: rowcast
spec:
  selector: {app.kubernetes.io/name: rowcast}
  ports:
    - {name: http, port: 80, targetPort: http}
