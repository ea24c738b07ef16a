# Which updates honour the advice that was given? See docs/honouring.md.
seed: 0
trials: 5
draws: 1

studies:
  lending: &lending
    description: Lending Club's loans up to 2010, and then those of 2011.
    dataset: lending
    shifts:
      temporal: { column: issue_d, cutoff: 2011-01-01, evaluate_on: new }
    models:
      xgboost: { max_depth: 4, subsample: 0.8, colsample_bytree: 0.8 }
    updates:
      keep: {}
      retrain: {}
      margin: { kind: retrain, margin: 0.3 } # the plans had room to spare, and nothing else is done
      augment: {} # the plans are added to the training rows
      reasons_alone: { kind: stabilise, strength: 0.3, plans: 0 }
      stabilise: &stabilise { kind: stabilise, strength: 0.3 }
      stabilise_with_margin: { <<: *stabilise, margin: 0.3 }
    explainers:
      tree_shap: { target: log_odds }
    top_k: [4]
    controls: []
    recommend: { metric: plans_honoured }
    reasons: &loans
      adverse: positive
      decline_rate: 0.3
      rows: 3000
      actions:
        loan_amnt: { direction: down, min: 1000, step: 500 }
        term: { direction: down, to: [36] }
        annual_inc: { direction: up, by_at_most: 20% }
        dti: &down { direction: down, min: 0 }
        revol_util: *down
        inq_last_6mths: *down

  heloc:
    <<: *lending
    description: No shift, but four times the rows.
    dataset: heloc
    shifts: &more_rows
      sample: { share: 0.25 }
    reasons: &credit
      adverse: negative
      decline_rate: 0.3
      rows: all
      actions:
        NetFractionRevolvingBurden: *down
        NetFractionInstallBurden: *down
        NumBank2NatlTradesWHighUtilization: *down
        PercentTradesWBalance: *down
        NumInqLast6M: *down
        MSinceMostRecentInqexcl7days: { direction: up }

  lending-quarters:
    <<: *lending
    description: Three updates in 2011, each of which honours the plans of the two quarters before.
    shifts:
      rolling: { column: issue_d, cutoffs: [2011-01-01, 2011-04-01, 2011-07-01, 2011-10-01] }
    updates:
      retrain: {}
      margin: { kind: retrain, margin: 0.3 }
      stabilise_with_margin: { <<: *stabilise, margin: 0.3, periods: 2 }

  # The remedies of Meyer et al., who did not measure whether plans survive.
  lending-remedies: &remedies
    <<: *lending
    description: Weight decay, low curvature and fine-tuning, judged by the plans that survive.
    models:
      relu_wd0: { kind: mlp, depth: 3 }
      relu_wd0.001: &relu { kind: mlp, depth: 3, weight_decay: 0.001 }
      relu_wd0.01: { <<: *relu, weight_decay: 0.01 }
      softplus2_wd0.001: { <<: *relu, activation: softplus, beta: 2 }
    updates:
      retrain: {}
      finetune: { epochs: 5, learning_rate: 0.01 }
    explainers:
      saliency: {}
    reasons: { <<: *loans, explainer: lime }

  heloc-remedies:
    <<: *remedies
    dataset: heloc
    shifts: *more_rows
    reasons: { <<: *credit, explainer: lime }
