# Every kind of model, and most explainers, in a minute or two, for `make test-newest` and `test-lowest`.
trials: 2
draws: 2

studies:
  small:
    dataset: normal
    shifts:
      gaussian: { sigma: 0.1 }
    models:
      mlp: { depth: 2, width: 12, epochs: 3 }
      logistic: {}
      tree: {}
      forest: { n_estimators: 5 }
      xgboost: { n_estimators: 5 }
      lightgbm: { n_estimators: 5 }
    updates: [retrain, finetune, refresh]
    explainers:
      kernel_shap: { rows: 10 }
      lime: { rows: 10 }
      saliency: { rows: 10 }
      smoothgrad: { rows: 10 }
      integrated_gradients: { rows: 10 }
      tree_shap: { rows: 10 }
    top_k: [3]
    controls: []
