# Submit each job to SLURM: snakemake --profile profiles/slurm
__use_yte__: true
__definitions__:
  - import os

# Your cluster's names. Set the environment variables, or write the names between the quotes.
# An empty partition or account is the cluster's default. With a GPU partition, networks are
# trained and explained there, on one GPU each; without one, everything runs on CPUs.
__variables__:
  partition: ?os.environ.get("XSTAB_SLURM_PARTITION", "")
  account: ?os.environ.get("XSTAB_SLURM_ACCOUNT", "")
  gpu_partition: ?os.environ.get("XSTAB_SLURM_GPU_PARTITION", "")

executor: slurm
jobs: 200
cores: 8 # the most that one job or group asks for
retries: 2 # each with twice the memory and time
latency-wait: 30
slurm-status-command: squeue # `sacct` needs an accounting database
slurm-init-seconds-before-status-checks: 5
slurm-no-account: ?not account

default-resources:
  ?if partition:
    slurm_partition: ?repr(partition)
  ?if account:
    slurm_account: ?repr(account)
  tmpdir: system_tmpdir

?if gpu_partition:
  set-resources:
    ?for rule in ("train", "explain"):
      ?rule:
        gpu: 1
        slurm_partition: ?repr(gpu_partition)

# A job costs seconds of scheduling, which is more than these take.
groups:
  prepare: data
  shift: data
  score: scores
  summarise: summaries
  plot: summaries
  report: summaries
group-components:
  scores: 8
