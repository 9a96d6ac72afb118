# An autoscaling GPU cluster on AWS. docs/cluster.md is the guide.
# This file passes Ray's and botocore's validation, but has never been launched on AWS.

# ---- Fill in ----
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # or `ray down` would keep the disks, which cost money
setup_commands:
  - bash ~/noisylab/deploy/setup.sh s3://YOUR_BUCKET/noisylab
max_workers: &workers 8
available_node_types:
  head:
    node_config: &node
      SecurityGroupIds: [YOUR_SECURITY_GROUP]
      IamInstanceProfile: {Name: YOUR_INSTANCE_PROFILE}
# -----------------
      InstanceType: m6i.xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}}
    resources: {CPU: 0}  # the head runs the driver and MLflow, and no trial
    max_workers: 0
  gpu:
    node_config:
      <<: *node
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}
    resources: {CPU: 8, GPU: 1}
    min_workers: 0
    max_workers: *workers

cluster_name: noisylab
head_node_type: head
idle_timeout_minutes: 5
upscaling_speed: 8
auth: {ssh_user: ubuntu}
file_mounts: {~/noisylab: .}  # run `ray up` in the checkout
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]
head_setup_commands: []  # Ray's default would call the system's pip, which refuses
head_start_ray_commands: [bash ~/noisylab/deploy/start.sh head]
worker_start_ray_commands: [bash ~/noisylab/deploy/start.sh worker]
