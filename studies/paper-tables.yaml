# Tables 1-5 and 8-10 of Meyer et al. (UAI 2023). See docs/reproduction.md.
# `published` sets a study beside the paper's numbers, as its code ran and as its text reads.
seed: 0
trials: 10
draws: 10

studies:
  who-finetune:
    description: Tables 1, 2 and 8 of Meyer et al.
    dataset: who
    shifts: &years
      temporal: { column: Year, cutoff: 2012 }
    models:
      relu_wd0: &converged
        { kind: mlp, epochs: 4000, learning_rate: 0.5, lr_decay: 0.95, lr_decay_every: 40, lr_decay_unit: step }
      relu_wd0.001: { <<: *converged, weight_decay: 0.001 }
      relu_wd0.01: { <<: *converged, weight_decay: 0.01 }
      softplus10_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 10 }
      softplus5_wd0.001: { <<: *converged, weight_decay: 0.001, activation: softplus, beta: 5 }
    updates:
      finetune: { epochs: 1000, learning_rate: 0.1 }
    explainers:
      saliency: &saliency { rows: all }
      logit_sum: &logit_sum { kind: saliency, rows: all, target: logit_sum }
    controls: []
    published: { tables: [1, 2, 8], code: { l2: logit_sum }, text: {} }

  who-retrain:
    description: Tables 3, 4, 5, 9 and 10 of Meyer et al.
    dataset: who
    shifts: *years
    models:
      relu_wd0: &short { kind: mlp, epochs: 80, learning_rate: 0.8, lr_decay: 0.8, lr_decay_every: 10 }
      relu_wd0.001: { <<: *short, weight_decay: 0.001 }
      relu_wd0.01: { <<: *short, weight_decay: 0.01 }
      softplus10_wd0.001: { <<: *short, weight_decay: 0.001, activation: softplus, beta: 10 }
      softplus5_wd0.001: { <<: *short, weight_decay: 0.001, activation: softplus, beta: 5 }
    explainers:
      saliency: *saliency
      logit_sum: *logit_sum
      smoothgrad: &smoothgrad { rows: all }
      smoothgrad_10: &smoothgrad_10 { kind: smoothgrad, rows: all, samples: 10, sigma: 1 }
      lime: {}
      captum_lime: {}
      kernel_shap: {}
      captum_shap: &captum_shap { kind: kernel_shap, engine: captum, samples: 25 }
    controls: [order]
    published:
      tables: [3, 4, 5, 9, 10]
      code: &as_coded { l2: logit_sum, smoothgrad: smoothgrad_10, lime: captum_lime, kernel_shap: captum_shap }
      text: {}

  heloc-zero:
    description: Table 5 of Meyer et al., with the shift that their code applies to HELOC.
    dataset: heloc
    shifts:
      zero: { rate: 0.1 }
    models: &table_5
      relu_wd0.001: { kind: mlp, weight_decay: 0.001 }
    explainers:
      saliency: *saliency
      smoothgrad_10: *smoothgrad_10
      captum_lime: {}
      captum_shap: *captum_shap
    controls: [rounding, explainer]
    published: { tables: [5], code: *as_coded }

  heloc-gaussian:
    description: Table 5 of Meyer et al., with the shift that their text describes for HELOC.
    dataset: heloc
    shifts: &noise
      gaussian: { sigma: 0.1 }
    models: *table_5
    explainers:
      saliency: *saliency
      smoothgrad: *smoothgrad
      lime: {}
      kernel_shap: {}
    controls: [rounding, explainer]
    published: { tables: [5], text: {} }

  adult-gaussian:
    description: Table 5 of Meyer et al.
    dataset: adult
    shifts: *noise
    models: *table_5
    explainers:
      saliency: *saliency
      smoothgrad: *smoothgrad
      smoothgrad_10: *smoothgrad_10
      lime: {}
      captum_lime: {}
      kernel_shap: {}
      captum_shap: *captum_shap
    controls: [rounding, explainer]
    published: { tables: [5], code: *as_coded, text: {} }
