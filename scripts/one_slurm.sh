#!/usr/bin/env bash
# Runs a command on a Slurm cluster of one node, which exists only for that command.
#
#     scripts/one_slurm.sh sbatch --wait job.sbatch
#
# Slurm is Debian's, as `scripts/setup.sh cluster` unpacks it into .tools/slurm. Its daemons run in namespaces that
# have no link to anything, and they vanish with all their processes when this script ends. It needs root.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if (($# == 0)); then
    echo "usage: $0 COMMAND [ARGUMENT ...]" >&2
    exit 2
fi

if [[ $1 != --inside ]]; then
    # No exec: unshare shields itself from signals, but it dies with this shell.
    setpriv --pdeathsig KILL unshare --net --uts --pid --mount-proc --fork --kill-child \
        "$BASH" "$0" --inside "$@" && exit
    exit
fi
shift

# Slurm has the places of its plug-ins and helpers built in.
mount -t overlay -o "lowerdir=$(realpath "$(dirname "$0")/../.tools/slurm/usr"):/usr" overlay /usr
bed=/dev/shm
mount -t tmpfs bed $bed
mkdir $bed/state $bed/spool $bed/bin
ln -s /usr/sbin/slurmstepd-wlm $bed/bin/slurmstepd
mount -t overlay -o lowerdir=$bed/bin:/usr/sbin overlay /usr/sbin

# With loopback alone, Slurm's look-up of addresses fails.
hostname node-a
ip link add cable type veth peer name loose-end
ip address add 10.0.0.1/24 dev cable
for link in lo cable loose-end; do ip link set $link up; done
printf '127.0.0.1 localhost\n10.0.0.1 node-a\n' >$bed/hosts
mount --bind $bed/hosts /etc/hosts

export SLURM_CONF=$bed/slurm.conf
cat >$SLURM_CONF <<END
ClusterName=bed
SlurmctldHost=node-a(10.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
MailProg=/bin/true
StateSaveLocation=$bed/state
SlurmdSpoolDir=$bed/spool
TmpFS=$bed
SlurmctldPidFile=$bed/slurmctld.pid
SlurmdPidFile=$bed/slurmd.pid
SlurmctldLogFile=$bed/slurmctld.log
SlurmdLogFile=$bed/slurmd.log
# A requeued job waits for its old credentials to expire.
AuthInfo=cred_expire=5
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node-a NodeAddr=10.0.0.1 CPUs=8
PartitionName=all Nodes=node-a Default=YES State=UP
END
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none

slurmctld-wlm -D &>/dev/null &
slurmd-wlm -D &>/dev/null &
until [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; do
    if ((SECONDS > 60)); then
        tail $bed/*.log >&2
        exit 1
    fi
    sleep 0.2
done
"$@" && exit
