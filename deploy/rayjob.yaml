# One study on Kubernetes, through KubeRay 1.6 or later. docs/cluster.md is the guide.
# Fill in YOUR_IMAGE and YOUR_CLAIM. This file has never been launched.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: noisylab
spec:
  entrypoint: python -m studies.alpha_sweep --preset paper --set seed=0 --no-mlflow
  shutdownAfterJobFinishes: true  # or the head would stay
  backoffLimit: 3  # a new attempt goes on from the study's folder
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {idleTimeoutSeconds: 300}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}  # the head runs the driver, and no trial
      template:
        spec:
          containers:
            - &container
              name: ray
              image: YOUR_IMAGE
              env:
                - {name: NOISYLAB_RESULTS, value: /shared/results}
                - {name: NOISYLAB_DATA, value: /shared/data}
                - {name: HF_HOME, value: /shared/models}
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              volumeMounts:
                - {name: shared, mountPath: /shared}
              resources:
                limits: {cpu: "4", memory: 16Gi}
          volumes: &volumes
            - {name: shared, persistentVolumeClaim: {claimName: YOUR_CLAIM}}  # ReadWriteMany
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: "1"}
            volumes: *volumes
