#!/usr/bin/env bash
# Open MPI's mpiexec on two nodes that are made up of this machine: network namespaces joined by a virtual cable.
#
#     scripts/two_nodes.sh [--rate 1gbit] -n 4 PROGRAM [ARGUMENT ...]
#
# Even ranks run on node-a and odd ones on node-b. --rate limits each direction of the cable, in tc's units.
# The namespaces have no names and no other link, and they vanish with all their processes when this script ends.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if (($# == 0)); then
    echo "usage: $0 [--rate RATE] -n RANKS PROGRAM [ARGUMENT ...]" >&2
    exit 2
fi

if [[ $1 != --inside ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    # No exec: unshare shields itself from signals, but it dies with this shell.
    setpriv --pdeathsig KILL unshare "${as_root[@]}" --net --uts --pid --mount-proc --fork --kill-child \
        "$BASH" "$0" --inside "$@" && exit
    exit
fi
shift

rate=
if [[ $1 == --rate ]]; then
    rate=$2
    shift 2
fi

bed=/dev/shm
mount -t tmpfs bed $bed
touch $bed/node-b
unshare --net=$bed/node-b true
ip link add cable type veth peer name cable netns $bed/node-b

# plug_in ADDRESS [COMMAND THAT ENTERS THE NODE ...]
plug_in() {
    "${@:2}" ip link set lo up
    "${@:2}" ip address add "$1/24" dev cable
    "${@:2}" ip link set cable up
    if [[ $rate ]]; then "${@:2}" tc qdisc add dev cable root tbf rate "$rate" burst 128kb latency 100ms; fi
}
plug_in 10.0.0.1
plug_in 10.0.0.2 nsenter --net=$bed/node-b
hostname node-a

# It stands in for ssh, whose first argument is the host, and which would not lead back to a supervisor.
cat >$bed/agent <<END
#!/bin/sh
shift
unset LS_SESSION
exec nsenter --net=$bed/node-b unshare --uts sh -c "hostname node-b && \$*"
END
chmod +x $bed/agent

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm_rsh_agent=$bed/agent OMPI_MCA_orte_tmpdir_base=$bed
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_btl_tcp_if_include=cable OMPI_MCA_oob_tcp_if_include=cable
export HWLOC_COMPONENTS=-opencl # or an OpenCL driver takes over the launcher's signals
launcher=$(command -v mpiexec.openmpi || echo mpiexec)
"$launcher" --host 10.0.0.1,10.0.0.2 --oversubscribe --map-by node --bind-to none "$@" && exit
