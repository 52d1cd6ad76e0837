#!/bin/bash
# A named job under Slurm. If the time runs out, submit this again: it resumes where it stopped.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=64
#SBATCH --time=4:00:00
set -euo pipefail

# The program gives this name to lull_mpi_attach. With a slash it is a folder, so on shared storage
# the job can resume on other nodes.
job=$PWD/sweep.lull

# Only if a firewall stands between the nodes, or one network is better than the others:
# export LULLD_PORTS=7000-7099 LULLD_INTERFACE=ib0

srun ./app "$job"
lull wait --job "$job" # fails unless every task has succeeded
