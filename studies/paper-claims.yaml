# The claims of Meyer et al. that need many draws to settle, at sigma 0.1 and by saliency alone.
# See docs/reproduction.md.
seed: 0
trials: 10
draws: 10

studies:
  adult-retrain: &retrain
    description: Weight decay and curvature, after retraining.
    dataset: adult
    shifts:
      gaussian: { sigma: 0.1 }
    models:
      relu_wd0: { kind: mlp }
      relu_wd0.001: &relu { kind: mlp, weight_decay: 0.001 }
      relu_wd0.01: { kind: mlp, weight_decay: 0.01 }
      softplus2_wd0.001: { <<: *relu, activation: softplus, beta: 2 }
    explainers: [saliency]
    top_k: [5]
    controls: []

  adult-finetune:
    <<: *retrain
    description: Weight decay and curvature, after fine-tuning.
    models:
      relu_wd0: &converged
        { kind: mlp, epochs: 500, learning_rate: 0.5, lr_decay: 0.95, lr_decay_every: 100, lr_decay_unit: step }
      relu_wd0.001: { <<: *converged, weight_decay: 0.001 }
      relu_wd0.01: { <<: *converged, weight_decay: 0.01 }
      softplus2_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 2 }
    updates:
      finetune: &gently { epochs: 50, learning_rate: 0.01 }

  adult-remedies: &remedies
    <<: *retrain
    description: Both updates on one base model, and a base model trained with input noise.
    models:
      relu_wd0.001: *relu
      noisy: { <<: *relu, input_noise: 0.3 }
    updates:
      retrain: {}
      finetune: *gently

  heloc-remedies:
    <<: *remedies
    dataset: heloc
