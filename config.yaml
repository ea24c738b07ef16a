# The default study: do the explanations of an income model survive retraining on noisy data,
# and does a smoother activation help? Every key is described in docs/config.md.
seed: 0
trials: 5 # base models
draws: 2 # random versions of each shift

studies:
  noise:
    dataset: adult
    shifts:
      gaussian: { sigma: [0.01, 0.1] } # in standard deviations; a list is a sweep
    models:
      relu: { kind: mlp, weight_decay: 0.001 }
      softplus: { kind: mlp, weight_decay: 0.001, activation: softplus, beta: 5 }
    updates:
      retrain: {}
    explainers:
      saliency: {}
      smoothgrad: {}
      lime: {}
      kernel_shap: {}
    top_k: [3, 5]
    controls: [rounding, order, init, explainer] # what changes with no shift at all
