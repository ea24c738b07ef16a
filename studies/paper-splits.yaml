# Table 5 of Meyer et al. over five held-out splits, which together have the paper's 100 pairs of
# models. See docs/reproduction.md.
seed: 0
trials: 5
draws: 4

studies:
  heloc-zero: &table_5
    description: With the shift that their code applies to HELOC.
    dataset: heloc
    splits: 5
    shifts:
      zero: { rate: 0.1 }
    models:
      relu_wd0.001: { kind: mlp, weight_decay: 0.001 }
    explainers:
      saliency: { rows: all }
      smoothgrad_10: { kind: smoothgrad, rows: all, samples: 10, sigma: 1 }
      captum_lime: { rows: 25 }
      captum_shap: { kind: kernel_shap, engine: captum, samples: 25, rows: 25 }
    controls: []
    published:
      tables: [5]
      code: { smoothgrad: smoothgrad_10, lime: captum_lime, kernel_shap: captum_shap }

  adult-gaussian:
    <<: *table_5
    description: With Gaussian noise.
    dataset: adult
    shifts:
      gaussian: { sigma: 0.1 }

  who-retrain:
    <<: *table_5
    description: With the years from 2012 on.
    dataset: who
    shifts:
      temporal: { column: Year, cutoff: 2012 }
    models:
      relu_wd0.001:
        { kind: mlp, weight_decay: 0.001, epochs: 80, learning_rate: 0.8, lr_decay: 0.8, lr_decay_every: 10 }
