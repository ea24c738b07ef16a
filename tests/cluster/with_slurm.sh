#!/usr/bin/env bash
# with_slurm.sh STATE COMMAND...: run a command against a private two-node SLURM cluster.
# The cluster lives in a network namespace that has only loopback, and keeps its files in STATE.
# Node 2 has a pretend GPU. Every job's allocation is left in STATE/jobs.txt.
set -euo pipefail
if [ -z "${IN_NAMESPACE:-}" ]; then
    IN_NAMESPACE=1 exec unshare --net bash "$0" "$@"
fi
state=$1
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm resolves no name
mkdir -p "$state"/{bin,control,node1,node2}
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
SlurmdUser=root
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=1200
ReturnToService=2
GresTypes=gpu
StateSaveLocation=$state/control
SlurmctldPidFile=$state/control.pid
SlurmctldLogFile=$state/control.log
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=8 RealMemory=16000
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=8 RealMemory=16000 Gres=gpu:1
PartitionName=other Nodes=node1 Default=YES
PartitionName=cpus Nodes=node1,node2
PartitionName=gpus Nodes=node2
EOF
echo "NodeName=node2 Name=gpu File=/dev/null" >"$state/gres.conf"

# Snakemake's job-step plugin clears SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
chmod +x "$state/bin/srun"
export PATH=$state/bin:$PATH

daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait' EXIT
start() {
    "$@" >>"$state/daemons.log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in $(seq 100); do
        if eval "$1"; then return; fi
        sleep 0.3
    done
    echo "Gave up waiting for: $1" >&2
    cat "$state"/*.log >&2
    exit 1
}

(umask 077 && head -c 64 /dev/urandom >"$state/munge.key")
start munged --foreground --force --socket "$state/munge.socket" --key-file "$state/munge.key" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed"
await '[ -S "$state/munge.socket" ]'
start slurmctld -D
start slurmd -D -N node1
start slurmd -D -N node2
await '[ "$(sinfo -h -p cpus -t idle -o %D 2>/dev/null)" = 2 ]'

status=0
"$@" || status=$?
scontrol --oneliner show jobs >"$state/jobs.txt"
scancel --user root
exit $status
