# Train and explain networks on a CUDA GPU. Every other rule stays on the CPU.
cores: all
resources:
  gpu: 1 # one job on the card at a time
set-resources:
  train: { gpu: 1 }
  explain: { gpu: 1 }
set-threads:
  train: 1
