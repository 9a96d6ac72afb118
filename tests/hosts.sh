#!/usr/bin/env bash
# Three SSH hosts on a private bridge with no route out: hosts.sh SCRATCH
# Run it as the first process of new network, mount, UTS and PID namespaces; ending it removes everything.
set -euo pipefail
scratch=$1

own_folders() {
  for folder in /home /run /dev/shm; do mount -t tmpfs -o size=2g none $folder; done
  mkdir -p /home/lab/tmp /run/sshd
  ip link set lo up
}

if [ $# = 2 ]; then  # one host
  hostname "host$2"
  own_folders
  touch "$scratch/waiting$2"
  until ip link show "eth$2" >/dev/null 2>&1; do sleep 0.1; done
  ip address add "10.77.0.$2/24" dev "eth$2"
  ip link set "eth$2" up
  /usr/sbin/sshd -D -f "$scratch/sshd_config" &
  wait  # as the first process, this shell also collects the orphans
  exit
fi

ssh-keygen -q -N "" -t ed25519 -f "$scratch/key"
printf 'root:x:0:0::/home/lab:/bin/bash\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n' >"$scratch/passwd"
printf 'root:*:19000:0:99999:7:::\n' >"$scratch/shadow"
printf '127.0.0.1 localhost\n10.77.0.1 laptop\n10.77.0.11 host11\n10.77.0.12 host12\n10.77.0.13 host13\n' >"$scratch/hosts"
touch "$scratch/profile" "$scratch/bash.bashrc"
for file in passwd shadow hosts profile bash.bashrc; do mount --bind "$scratch/$file" "/etc/$file"; done
cat >"$scratch/sshd_config" <<END
HostKey $scratch/key
AuthorizedKeysFile $scratch/key.pub
PermitRootLogin prohibit-password
StrictModes no
UsePAM no
SetEnv TMPDIR=/home/lab/tmp RAY_TMPDIR=/home/lab/tmp RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true
END

hostname laptop
own_folders
ip link add bridge0 type bridge
ip address add 10.77.0.1/24 dev bridge0
ip link set bridge0 up
for number in 11 12 13; do
  unshare --net --uts --pid --fork --mount-proc --kill-child bash "$0" "$scratch" $number &
  until [ -e "$scratch/waiting$number" ]; do sleep 0.1; done
  ip link add "port$number" type veth peer name "eth$number" netns $!
  ip link set "port$number" master bridge0 up
done
touch "$scratch/ready"
wait
