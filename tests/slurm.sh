#!/usr/bin/env bash
# SLURM with two nodes of two CPUs, on a host with no route out: slurm.sh SCRATCH
# Run it as the first process of new network, mount, UTS and PID namespaces; ending it removes everything.
set -euo pipefail
scratch=$1
hostname lab
ip link set lo up
ip link add eth0 type veth peer name eth1
ip address add 10.78.0.1/24 dev eth0
ip link set eth0 up
ip link set eth1 up
printf '127.0.0.1 localhost\n10.78.0.1 lab\n' >"$scratch/hosts"
mount --bind "$scratch/hosts" /etc/hosts
mount -t tmpfs none /run

head -c 1024 /dev/urandom >"$scratch/munge.key"
chmod 600 "$scratch/munge.key"
munged --force --key-file="$scratch/munge.key" --socket=/run/munge.socket --pid-file=/run/munge.pid \
  --log-file="$scratch/munge.log" --seed-file="$scratch/munge.seed"

mkdir "$scratch"/{state,spool-one,spool-two}
export SLURM_CONF=$scratch/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=lab
SlurmctldHost=lab
SlurmUser=root
AuthInfo=socket=/run/munge.socket,cred_expire=5
StateSaveLocation=$scratch/state
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdSpoolDir=$scratch/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=$scratch/slurmd-%n.log
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=one NodeHostname=lab Port=17001 CPUs=2
NodeName=two NodeHostname=lab Port=17002 CPUs=2
PartitionName=all Nodes=one,two Default=YES
END
slurmctld
slurmd -N one
slurmd -N two
until [ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]; do sleep 0.2; done
touch "$scratch/ready"
sleep infinity &
wait  # as the first process, this shell also collects the orphans
