#!/usr/bin/env bash
# Trains for as long as it takes, in pieces that fit the time limit: shortly before the limit the ranks save, and
# the job puts itself back in the queue. Its arguments are those of `lockstep train`:
#
#     sbatch train.sbatch config.yaml --out runs/first
#
# Every piece runs the same command, so leave out --fresh. LOCKSTEP names the program, if it is not on the PATH.
#
#SBATCH --job-name=lockstep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=04:00:00
# Slurm may send it up to a minute early. Allow for one step and one checkpoint.
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

STOPPED=75      # by a signal, with a checkpoint saved
MOST_PIECES=100 # so that a job which gets nowhere does not queue for ever

for argument in "$@"; do
    if [[ $argument == --fresh ]]; then
        echo "--fresh would make every piece start again: remove the run's folder instead" >&2
        exit 2
    fi
done

# MPI maps the machine with hwloc, which would open each OpenCL driver, and some of those take over USR1.
export HWLOC_COMPONENTS=${HWLOC_COMPONENTS:--opencl}

# With MPICH, submit with SLURM_MPI_TYPE=pmi2. Some Slurm releases do not pass --cpus-per-task on by themselves.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit \
    "${LOCKSTEP:-lockstep}" train "$@" &
step=$!

# scancel and preemption send TERM to this shell too. The ranks then save, and the job must not come back by
# our doing.
is_ended=false
trap 'is_ended=true' TERM
wait $step
status=$?
if $is_ended; then
    wait $step
    status=$?
elif ((status == STOPPED && ${SLURM_RESTART_COUNT:-0} + 1 < MOST_PIECES)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
