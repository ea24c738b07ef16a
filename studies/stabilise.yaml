# `stabilise` beside its rivals, on six tables. See docs/stabilise.md.
seed: 0
trials: 5
draws: 1

studies:
  bike: &bike
    description: Rentals grew by two thirds from 2011 to 2012.
    dataset: bike
    shifts:
      temporal: { column: dteday, cutoff: 2012-01-01, evaluate_on: new }
    models:
      xgboost: { max_depth: 4, subsample: 0.8, colsample_bytree: 0.8 }
      lightgbm: { num_leaves: 16, subsample: 0.8, colsample_bytree: 0.8 }
      network: { kind: mlp, depth: 3, weight_decay: 0.001 }
    updates:
      keep: {}
      retrain: {}
      averaged: { kind: retrain, members: 5 }
      finetune: { rounds: 20, epochs: 5 }
      refresh: {} # XGBoost's refresh, and LightGBM's refit
      distance: { kind: stabilise, penalty: distance, strength: 0.1 }
      stabilise: { strength: 1 }
    explainers:
      lime: { target: log_odds } # no fit sees it
    top_k: [4]
    controls: []
    reasons: { adverse: positive, decline_rate: 0.3 }

  bank:
    <<: *bike
    description: A bank's campaign, into the financial crisis.
    dataset: bank
    shifts:
      temporal: { column: date, cutoff: 2009-05-01, evaluate_on: new }

  heloc:
    <<: *bike
    description: No shift, but four times the rows.
    dataset: heloc
    shifts:
      sample: { share: 0.25 }
    reasons: { adverse: negative, decline_rate: 0.3 }

  lending:
    <<: *bike
    description: Lending Club's loans up to 2010, and then those of 2011.
    dataset: lending
    shifts:
      temporal: { column: issue_d, cutoff: 2011-01-01, evaluate_on: new }

  who:
    <<: *bike
    description: Four more years of life expectancy.
    dataset: who
    shifts:
      temporal: { column: Year, cutoff: 2012 }
    reasons: { adverse: negative, decline_rate: 0.3 }

  recidivism:
    <<: *bike
    description: The people released in 1978, and then those of 1980.
    dataset: recidivism
    shifts:
      temporal: { column: year, cutoff: 1980, evaluate_on: new }
