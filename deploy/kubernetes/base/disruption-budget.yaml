apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rowcast
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rowcast}
