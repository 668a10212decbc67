# Serves the store on your claim `rowcast-store`, which every node must be able to mount, instead of the image's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: rowcast
      spec:
        template:
          spec:
            containers:
              - name: rowcast
                volumeMounts:
                  - {name: store, mountPath: /store, readOnly: true}
            volumes:
              - name: store
                persistentVolumeClaim: {claimName: rowcast-store, readOnly: true}
