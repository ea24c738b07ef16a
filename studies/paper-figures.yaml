# Figures 1-19 of Meyer et al. (UAI 2023), and the studies that their other claims need.
# docs/reproduction.md maps each figure to its file. The paper gives no grids; these are ours.
seed: 0
trials: 10
draws: 10

studies:
  heloc-retrain: &retrain
    description: Figures 3, 4, 5, 8, 9, 10 and 12 of Meyer et al.
    dataset: heloc
    shifts: &sigmas
      gaussian: { sigma: [0.001, 0.01, 0.03, 0.1, 0.3] }
    models:
      relu_wd0: { kind: mlp }
      relu_wd0.001: &relu { kind: mlp, weight_decay: 0.001 }
      relu_wd0.01: { kind: mlp, weight_decay: 0.01 }
      softplus5_wd0.001: &softplus { <<: *relu, activation: softplus, beta: 5 }
      softplus2_wd0.001: { <<: *softplus, beta: 2 }
    explainers:
      saliency: &saliency { rows: all }
      smoothgrad: { rows: all }
      lime: {}
      kernel_shap: {}
    top_k: [5]
    controls: [rounding]

  adult-retrain:
    <<: *retrain
    description: Figures 3, 4, 8, 9, 11 and 13 of Meyer et al.
    dataset: adult

  heloc-finetune: &finetune
    description: Figures 1 and 2 of Meyer et al. The fine-tuning rate is the same at every sigma.
    dataset: heloc
    shifts: *sigmas
    models:
      relu_wd0: &converged
        { kind: mlp, epochs: 500, learning_rate: 0.5, lr_decay: 0.95, lr_decay_every: 100, lr_decay_unit: step }
      relu_wd0.001: { <<: *converged, weight_decay: 0.001 }
      relu_wd0.01: { <<: *converged, weight_decay: 0.01 }
      softplus5_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 5 }
      softplus2_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 2 }
    updates:
      finetune: &gently { epochs: 50, learning_rate: 0.01 }
    explainers: &gradients
      saliency: *saliency
    top_k: [5]
    controls: []

  adult-finetune:
    <<: *finetune
    description: Figure 7 of Meyer et al. The fine-tuning rate is the same at every sigma.
    dataset: adult

  heloc-sensitivity:
    description: Figure 6 of Meyer et al.
    dataset: heloc
    shifts: &noise
      gaussian: { sigma: 0.1 }
    models:
      relu_wd0.001: *relu
    sensitivity:
      learning_rate: [0.05, 0.1, 0.2, 0.4]
      lr_decay: [0.9, 0.95, 1]
      batch_size: [32, 64, 128, 256]
      epochs: [20, 30, 60]
    explainers: *gradients
    top_k: [5]
    controls: []

  heloc-tree: &trees
    description: Figures 14 and 15 of Meyer et al.
    dataset: heloc
    shifts: *sigmas
    models:
      tree: { max_depth: [3, 5, 10] }
    explainers:
      lime: {}
      tree_shap: {}
    top_k: [5]
    controls: []

  heloc-forest:
    <<: *trees
    description: Figures 16 and 17 of Meyer et al.
    models:
      forest: { n_estimators: 50, max_depth: [3, 5, 10] }

  heloc-xgboost:
    <<: *trees
    description: Figures 18 and 19 of Meyer et al.
    models:
      xgboost: { n_estimators: 5, max_depth: 32, learning_rate: 1, reg_lambda: [1, 10, 100, 1000] }

  # The paper fine-tunes and retrains different base models, and never varies their robustness.
  heloc-remedies: &remedies
    description: Both updates on one base model, and a base model trained with input noise.
    dataset: heloc
    shifts: *noise
    models:
      relu_wd0.001: *relu
      noisy: { <<: *relu, input_noise: 0.3 }
    updates:
      retrain: {}
      finetune: *gently
    explainers: *gradients
    top_k: [5]
    controls: []

  adult-remedies:
    <<: *remedies
    dataset: adult

  who-remedies:
    <<: *remedies
    dataset: who
    shifts:
      temporal: { column: Year, cutoff: 2012 }
    models:
      relu_wd0.001: &who { <<: *relu, epochs: 80, learning_rate: 0.8, lr_decay: 0.8, lr_decay_every: 10 }
      noisy: { <<: *who, input_noise: 0.3 }
    theory: true

  heloc-theory:
    description: Theorem 1 and Lemma 1 of Meyer et al., on fine-tuned networks.
    dataset: heloc
    shifts: &fewer_sigmas
      gaussian: { sigma: [0.01, 0.1] }
    models:
      relu_wd0.001: { <<: *converged, weight_decay: 0.001 }
      relu_wd0.01: { <<: *converged, weight_decay: 0.01 }
      softplus5_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 5 }
    updates:
      finetune: *gently
    explainers: *gradients
    top_k: [5]
    controls: []
    theory: true

  normal-theory:
    description: Theorem 2 of Meyer et al., on one hidden layer and Gaussian inputs.
    dataset: normal
    shifts: *fewer_sigmas
    models:
      softplus: { <<: *softplus, depth: 1, epochs: 100, beta: [1, 5, 10] }
    updates:
      finetune: *gently
    explainers: *gradients
    top_k: [5]
    controls: []
    theory: true
