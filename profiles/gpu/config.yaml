# Train and explain networks on a CUDA GPU. Every other rule stays on the CPU.
cores: all
resources:
  gpu: 4 # jobs that share the card, each with up to 2 GB of its memory
set-resources:
  train: { gpu: 1 }
  explain: { gpu: 1 }
set-threads:
  train: 1
