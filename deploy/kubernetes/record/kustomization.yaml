# As own-store, and records every answered row on your claim `rowcast-record`, which all pods must be able to write to.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../own-store
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: rowcast
      spec:
        template:
          spec:
            securityContext:
              fsGroup: 10001 # So that the image's user can write to a new volume.
              fsGroupChangePolicy: OnRootMismatch # Otherwise every start would open the records to the group.
            containers:
              - name: rowcast
                env:
                  - {name: ROWCAST_RECORD, value: /record}
                  - {name: ROWCAST_RECORD_DAYS, value: "90"}
                volumeMounts:
                  - {name: record, mountPath: /record}
            volumes:
              - name: record
                persistentVolumeClaim: {claimName: rowcast-record}
