# The three experiments of Lakkaraju, Arsov and Bastani's ROPE slides (ICML 2020). See docs/rope.md.
#   snakemake --cores 2 --configfile studies/rope.yaml      (add --config trials=2 for a quick look)
seed: 0
trials: 10

surrogates:
  # 1. Real shifts. The slides' data is private, so these are stand-ins with the same kind of shift.
  student:
    description: From one school to another, a stand-in for the slides' academic data.
    dataset: student
    shifts:
      school: {kind: group, column: school, old: GP, new: MS}
    models: &models
      network: {kind: mlp, depth: 2, width: 32, epochs: 60, batch_size: 32, learning_rate: 0.05, weight_decay: 0.001}
      forest: {kind: forest, n_estimators: 30, max_depth: 8}
      boosted: {kind: xgboost, n_estimators: 60, max_depth: 3}

  heart:
    description: From one hospital to three others, a stand-in for the slides' health data.
    dataset: heart
    shifts:
      hospital: {kind: group, column: hospital, old: cleveland}
    models: *models

  recidivism:
    description: From prisoners released in 1978 to those of 1980, a stand-in for the slides' bail data.
    dataset: recidivism
    shifts:
      cohort: {kind: group, column: year, old: 1978, new: 1980}
    models: *models

  who:
    description: From the years before 2012 to those since.
    dataset: who
    shifts:
      years: {kind: temporal, column: Year, cutoff: 2012}
    models: *models

  # 2. The drop against the size of the shift.
  collinear:
    description: Ten nearly identical features, the case that ROPE is made for.
    simulate: {correlation: 0.99}
    shifts:
      correlation: {size: [0, 0.1, 0.3, 0.5, 0.7, 0.9]}
      mean: {size: [0, 0.25, 0.5, 1, 1.5, 2]}
      variance: {size: [0, 0.5, 1, 2, 4, 8]}
    models: *models
    methods:
      lime: {}
      shap: {}
      muse: {}
      plain_linear: {}
      plain_set: {}
      robust_linear: {}
      robust_set: {}
      robust_linear_lp: {kind: robust_linear, solver: lp}

  independent:
    description: Ten independent features, where there is no stand-in to be misled by.
    simulate: {correlation: 0}
    shifts:
      mean: {size: [0, 0.25, 0.5, 1, 1.5, 2]}
      variance: {size: [0, 0.5, 1, 2, 4, 8]}
    models: *models
    methods: [plain_linear, plain_set, robust_linear, robust_set]

  # 3. Structural match, with black boxes whose weights or rules are known.
  structure:
    description: Known black boxes on ten nearly identical features.
    simulate: {correlation: 0.99}
    models: [linear, multi_linear, decision_set, multi_decision_set]
    methods:
      lime: {}
      shap: {}
      muse: {}
      plain_linear: {}
      plain_set: {}
      robust_linear: {}
      robust_set: {}
      plain_linear_multi: {kind: plain_linear, groups: 2}
      plain_set_multi: {kind: plain_set, groups: 2}
      robust_linear_multi: {kind: robust_linear, groups: 2}
      robust_set_multi: {kind: robust_set, groups: 2}
