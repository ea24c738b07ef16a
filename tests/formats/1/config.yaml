trials: 2
draws: 2
studies:
  s:
    dataset: loans
    shifts:
      gaussian:
        sigma: 0.1
    models:
      net:
        kind: mlp
        depth: 1
        width: 3
        epochs: 2
      tree:
        max_depth: 2
      xgboost:
        n_estimators: 2
        max_depth: 2
    explainers:
      kernel_shap:
        rows: 4
    top_k: 2
    controls: []
    draws: 1
datasets:
  loans:
    path: loans.csv
    label:
      column: status
      positive: late
    drop:
    - id
    - region
