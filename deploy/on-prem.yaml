# A lab's own machines, over SSH. docs/cluster.md is the guide.

# ---- Fill in ----
provider:
  type: local
  head_ip: YOUR_HEAD_IP
  worker_ips: [YOUR_WORKER_IP, YOUR_OTHER_WORKER_IP]
auth:
  ssh_user: YOUR_USER
  ssh_private_key: ~/.ssh/noisylab  # a key for this alone: Ray copies it to the head
setup_commands:
  - bash ~/noisylab/deploy/setup.sh /YOUR/SHARED/DIRECTORY
# -----------------

cluster_name: noisylab
file_mounts: {~/noisylab: .}  # run `ray up` in the checkout
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]
head_start_ray_commands: [bash ~/noisylab/deploy/start.sh head]
worker_start_ray_commands: [bash ~/noisylab/deploy/start.sh worker]
