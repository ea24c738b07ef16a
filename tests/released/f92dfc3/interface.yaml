config:
  dataset: [date_order, decimal, delimiter, drop, encoding, entity, header_row, held_out, label, missing,
    path, sheet, types]
  explainer captum_lime: [kind, output, rows, samples, sampling, target]
  explainer integrated_gradients: [engine, kind, output, rows, samples, target]
  explainer kernel_shap: [background, engine, kind, output, rows, samples, sampling, target]
  explainer lime: [engine, kind, output, rows, samples, sampling, target]
  explainer saliency: [engine, kind, output, rows, target]
  explainer smoothgrad: [engine, kind, output, rows, samples, sampling, sigma, target]
  explainer tree_shap: [background, kind, output, rows, target]
  label: [above, column, positive, task]
  method lime: [kind, pool, representatives, samples]
  method muse: [candidates, cuts, kind, max_rules, max_subgroups, max_width, min_support]
  method plain_linear: [groups, kind, l2]
  method plain_set: [candidates, cuts, groups, kind, max_rules, max_width, min_support, penalty]
  method robust_linear: [delta_max, groups, kind, l2, s0, samples, solver]
  method robust_set: [candidates, cuts, delta_max, groups, kind, max_rules, max_width, min_support, penalty,
    s0, samples]
  method shap: [kind, pool, representatives, samples]
  model forest: [kind, max_depth, n_estimators]
  model lightgbm: [colsample_bytree, kind, learning_rate, max_depth, members, n_estimators, num_leaves,
    reg_lambda, subsample]
  model linear: [kind, weight_decay]
  model logistic: [kind, weight_decay]
  model mlp: [activation, batch_size, beta, depth, epochs, input_noise, kind, learning_rate, lr_decay,
    lr_decay_every, lr_decay_unit, members, weight_decay, width]
  model tree: [kind, max_depth]
  model xgboost: [colsample_bytree, kind, learning_rate, max_depth, members, n_estimators, reg_lambda,
    subsample]
  reasons: [adverse, background, codes, decline_rate, explainer, max_reasons, reference, rows, samples,
    target, threshold]
  recommend: [explainer, k, metric, tolerance]
  sensitivity: [batch_size, epochs, learning_rate, lr_decay]
  shift file: [evaluate_on, id, kind, mode, path]
  shift gaussian: [kind, sigma]
  shift group: [column, evaluate_on, kind, mode, new, old]
  shift rolling: [column, cutoffs, end, every, kind, min_rows, start, window]
  shift sample: [evaluate_on, kind, mode, share]
  shift temporal: [column, cutoff, evaluate_on, kind, mode]
  shift zero: [kind, rate]
  simulate: [correlation, features, rows]
  study: [controls, dataset, deals, description, draws, explainers, models, published, reasons, recommend,
    sensitivity, shifts, theory, top_k, trials, updates]
  surrogates: [dataset, description, methods, models, shifts, simulate, trials]
  theory: [matched_rows, points, rows]
  top: [datasets, draws, seed, studies, surrogates, trials]
  update finetune: [epochs, kind, learning_rate, lr_decay, lr_decay_every, lr_decay_unit, rounds]
  update keep: [kind]
  update refresh: [decay_rate, kind]
  update retrain: [epochs, kind, learning_rate, lr_decay, lr_decay_every, lr_decay_unit, members]
  update stabilise: [kind, labels, penalty, strength]
defaults:
  dataset: {held_out: 0.2}
  explainer captum_lime: {rows: 100, samples: 100, sampling: shared, target: probability}
  explainer integrated_gradients: {engine: batched, rows: 2000, samples: 50, target: probability}
  explainer kernel_shap: {engine: batched, rows: 100, samples: 1000, sampling: shared, target: probability}
  explainer lime: {engine: batched, rows: 100, samples: 1000, sampling: shared, target: probability}
  explainer saliency: {engine: batched, rows: 2000, target: probability}
  explainer smoothgrad: {engine: batched, rows: 2000, samples: 50, sampling: shared, sigma: 0.5, target: probability}
  explainer tree_shap: {rows: 100, target: probability}
  label: {task: binary}
  method lime: {pool: 100, representatives: 10, samples: 1000}
  method muse: {candidates: 5000, cuts: 7, max_rules: 10, max_subgroups: 5, max_width: 2, min_support: 0.01}
  method plain_linear: {groups: 1, l2: 1.0e-05}
  method plain_set: {candidates: 5000, cuts: 7, groups: 1, max_rules: 10, max_width: 2, min_support: 0.01,
    penalty: 0.002}
  method robust_linear: {delta_max: 1.0, groups: 1, l2: 1.0e-05, s0: 2.0, samples: 10, solver: sample}
  method robust_set: {candidates: 5000, cuts: 7, delta_max: 1.0, groups: 1, max_rules: 10, max_width: 2,
    min_support: 0.01, penalty: 0.002, s0: 2.0, samples: 10}
  method shap: {pool: 100, representatives: 10, samples: 1000}
  model forest: {max_depth: 10, n_estimators: 50}
  model lightgbm: {colsample_bytree: 1.0, learning_rate: 0.1, members: 1, n_estimators: 100, num_leaves: 31,
    reg_lambda: 0.0, subsample: 1.0}
  model linear: {weight_decay: 0.0001}
  model logistic: {weight_decay: 0.0001}
  model mlp: {activation: relu, batch_size: 128, beta: 5.0, depth: 5, epochs: 30, input_noise: 0.0, learning_rate: 0.2,
    lr_decay: 1.0, lr_decay_every: 1, lr_decay_unit: epoch, members: 1, weight_decay: 0.0, width: 50}
  model tree: {max_depth: 5}
  model xgboost: {colsample_bytree: 1.0, learning_rate: 0.1, max_depth: 6, members: 1, n_estimators: 100,
    reg_lambda: 1.0, subsample: 1.0}
  reasons: {explainer: auto, max_reasons: 4, reference: old, rows: 1000, target: auto}
  recommend: {metric: sa, tolerance: 0.01}
  sensitivity: {}
  shift file: {evaluate_on: all, mode: add}
  shift gaussian: {}
  shift group: {evaluate_on: all, mode: add}
  shift rolling: {min_rows: 100}
  shift sample: {evaluate_on: all, mode: add}
  shift temporal: {evaluate_on: all, mode: add}
  shift zero: {}
  simulate: {correlation: 0.99, features: 10, rows: 2000}
  study: {description: ''}
  surrogates: {description: ''}
  theory: {matched_rows: 500, points: 8, rows: 16}
  top: {draws: 10, seed: 0, trials: 10}
  update finetune: {rounds: 20}
  update keep: {}
  update refresh: {decay_rate: 0.9}
  update retrain: {}
  update stabilise: {labels: 0.0, penalty: hinge, strength: 3.0}
flags:
  compare: [--adverse, --background, --bad-label, --date-order, --decimal, --delimiter, --encoding, --explainer,
    --fail-over, --fail-under, --gate-on, --group, --header-row, --help, --id, --json, --k, --label, --max-reasons,
    --missing, --new-adverse, --new-columns, --new-missing, --new-threshold, --no-page-rows, --old-columns,
    --old-missing, --out, --quiet, --reasons, --reference, --refits, --samples, --scores, --seed, --sheet,
    --target, --task, --threshold, --train, --trust, --twin, --type]
  export: [--base, --draw, --force, --help, --magnitude, --model, --out, --period, --plain, --results,
    --shift, --trial, --update]
  init: [--above, --date-order, --decimal, --delimiter, --drop, --encoding, --entity, --header-row, --help,
    --id, --label, --missing, --model, --new, --positive, --sheet, --task, --time, --type]
  run: [--full-log, --help]
  stabilise: [--adverse, --background, --bad-label, --date-order, --decimal, --delimiter, --encoding,
    --explainer, --fail-over, --fail-under, --fit-on, --gain, --gate-on, --group, --header-row, --help,
    --id, --json, --k, --keep, --label, --max-reasons, --missing, --new-adverse, --new-columns, --new-missing,
    --new-threshold, --no-page-rows, --old-columns, --old-missing, --out, --quiet, --reasons, --reference,
    --refits, --samples, --seed, --sheet, --strength, --target, --task, --threshold, --train, --trust,
    --twin, --type]
signatures:
  Aim.gain: []
  Aim.keep: []
  Aim.strength: []
  Check.bound: []
  Check.group: []
  Check.limit: []
  Check.metric: []
  Check.passed: []
  Check.rows: []
  Check.value: []
  Comparison.advice: []
  Comparison.beyond_noise: []
  Comparison.counts: []
  Comparison.decides: []
  Comparison.gates: []
  Comparison.group_replacements: []
  Comparison.group_tests: []
  Comparison.groups: []
  Comparison.new_attributions: []
  Comparison.noise: []
  Comparison.notes: []
  Comparison.old_attributions: []
  Comparison.outcome_rates: []
  Comparison.outcomes: []
  Comparison.passed: []
  Comparison.provenance: []
  Comparison.reasons: []
  Comparison.replacements: []
  Comparison.rows: []
  Comparison.save:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [folder, POSITIONAL_OR_KEYWORD, null]
  Comparison.self_agreement: []
  Comparison.settings: []
  Comparison.statements: []
  Comparison.summary: []
  Comparison.to_dict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  Comparison.to_html:
  - [self, POSITIONAL_OR_KEYWORD, null]
  Comparison.to_json:
  - [self, POSITIONAL_OR_KEYWORD, null]
  Comparison.twins: []
  Comparison.values: []
  Comparison.warnings: []
  Measure.ci_high: []
  Measure.ci_low: []
  Measure.rows: []
  Measure.value: []
  Recommendation.command: []
  Recommendation.model: []
  Recommendation.text: []
  Recommendation.update: []
  Results.folder: []
  Results.periods:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [study, POSITIONAL_OR_KEYWORD, None]
  Results.recommendation:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [study, POSITIONAL_OR_KEYWORD, None]
  Results.report: []
  Results.studies: []
  Results.summary:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [study, POSITIONAL_OR_KEYWORD, None]
  Stabilised.aim: []
  Stabilised.audit: []
  Stabilised.frontier: []
  Stabilised.gain_by: []
  Stabilised.is_new: []
  Stabilised.method: []
  Stabilised.model: []
  Stabilised.model_file: []
  Stabilised.notes: []
  Stabilised.parts: []
  Stabilised.passed: []
  Stabilised.quality: []
  Stabilised.quality_gain: []
  Stabilised.review: []
  Stabilised.save:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [folder, POSITIONAL_OR_KEYWORD, null]
  Stabilised.setting: []
  Stabilised.threshold: []
  Stabilised.to_dict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  Stabilised.to_html:
  - [self, POSITIONAL_OR_KEYWORD, null]
  Stabilised.to_json:
  - [self, POSITIONAL_OR_KEYWORD, null]
  StudyModel.classes_: []
  StudyModel.estimator: []
  StudyModel.feature_names_in_: []
  StudyModel.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [rows, POSITIONAL_OR_KEYWORD, null]
  StudyModel.predict_proba:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [rows, POSITIONAL_OR_KEYWORD, null]
  agreement:
  - [old, POSITIONAL_OR_KEYWORD, null]
  - [new, POSITIONAL_OR_KEYWORD, null]
  - [k, KEYWORD_ONLY, null]
  compare:
  - [old, POSITIONAL_OR_KEYWORD, null]
  - [new, POSITIONAL_OR_KEYWORD, null]
  - [rows, POSITIONAL_OR_KEYWORD, None]
  - [adverse, KEYWORD_ONLY, None]
  - [threshold, KEYWORD_ONLY, None]
  - [reference, KEYWORD_ONLY, '''approved''']
  - [id, KEYWORD_ONLY, None]
  - [group, KEYWORD_ONLY, ()]
  - [reasons, KEYWORD_ONLY, None]
  - [label, KEYWORD_ONLY, None]
  - [bad_label, KEYWORD_ONLY, None]
  - [twins, KEYWORD_ONLY, None]
  - [train, KEYWORD_ONLY, None]
  - [refits, KEYWORD_ONLY, '5']
  - [fail_under, KEYWORD_ONLY, None]
  - [fail_over, KEYWORD_ONLY, None]
  - [gate_on, KEYWORD_ONLY, '''value''']
  - [page_rows, KEYWORD_ONLY, 'True']
  - [new_adverse, KEYWORD_ONLY, None]
  - [new_threshold, KEYWORD_ONLY, None]
  - [old_columns, KEYWORD_ONLY, None]
  - [new_columns, KEYWORD_ONLY, None]
  - [old_missing, KEYWORD_ONLY, None]
  - [new_missing, KEYWORD_ONLY, None]
  - [scores, KEYWORD_ONLY, None]
  - [max_reasons, KEYWORD_ONLY, '4']
  - [k, KEYWORD_ONLY, '4']
  - [explainer, KEYWORD_ONLY, '''auto''']
  - [target, KEYWORD_ONLY, '''auto''']
  - [samples, KEYWORD_ONLY, None]
  - [background, KEYWORD_ONLY, None]
  - [seed, KEYWORD_ONLY, '0']
  - [progress, KEYWORD_ONLY, 'True']
  - [task, KEYWORD_ONLY, None]
  explain:
  - [model, POSITIONAL_OR_KEYWORD, null]
  - [rows, POSITIONAL_OR_KEYWORD, null]
  - [method, KEYWORD_ONLY, null]
  - [background, KEYWORD_ONLY, null]
  - [samples, KEYWORD_ONLY, None]
  - [seed, KEYWORD_ONLY, '0']
  - [target, KEYWORD_ONLY, '''probability''']
  - [engine, KEYWORD_ONLY, None]
  - [sigma, KEYWORD_ONLY, None]
  - [missing, KEYWORD_ONLY, None]
  - [output, KEYWORD_ONLY, None]
  - [task, KEYWORD_ONLY, None]
  load_attributions:
  - [results, POSITIONAL_OR_KEYWORD, null]
  - [study, POSITIONAL_OR_KEYWORD, null]
  - [model, KEYWORD_ONLY, None]
  - [explainer, KEYWORD_ONLY, None]
  - [shift, KEYWORD_ONLY, None]
  - [magnitude, KEYWORD_ONLY, None]
  - [update, KEYWORD_ONLY, None]
  - [period, KEYWORD_ONLY, None]
  - [base, KEYWORD_ONLY, None]
  load_model:
  - [results, POSITIONAL_OR_KEYWORD, null]
  - [study, POSITIONAL_OR_KEYWORD, null]
  - [model, KEYWORD_ONLY, None]
  - [update, KEYWORD_ONLY, None]
  - [trial, KEYWORD_ONLY, '0']
  - [shift, KEYWORD_ONLY, None]
  - [magnitude, KEYWORD_ONLY, None]
  - [period, KEYWORD_ONLY, None]
  - [draw, KEYWORD_ONLY, '0']
  - [base, KEYWORD_ONLY, 'False']
  read_table:
  - [path, POSITIONAL_OR_KEYWORD, null]
  - [missing, KEYWORD_ONLY, ()]
  - [decimal, KEYWORD_ONLY, None]
  - [date_order, KEYWORD_ONLY, None]
  - [delimiter, KEYWORD_ONLY, None]
  - [encoding, KEYWORD_ONLY, None]
  - [sheet, KEYWORD_ONLY, None]
  - [header_row, KEYWORD_ONLY, None]
  - [types, KEYWORD_ONLY, None]
  rope.GlobalLime:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [representatives, KEYWORD_ONLY, '10']
  - [pool, KEYWORD_ONLY, '100']
  - [samples, KEYWORD_ONLY, '1000']
  - [seed, KEYWORD_ONLY, '0']
  rope.GlobalLime.black_box: []
  rope.GlobalLime.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.GlobalLime.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.GlobalLime.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.GlobalLime.pool: []
  rope.GlobalLime.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.GlobalLime.representatives: []
  rope.GlobalLime.samples: []
  rope.GlobalLime.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.GlobalLime.seed: []
  rope.GlobalShap:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [representatives, KEYWORD_ONLY, '10']
  - [pool, KEYWORD_ONLY, '100']
  - [samples, KEYWORD_ONLY, '1000']
  - [seed, KEYWORD_ONLY, '0']
  rope.GlobalShap.black_box: []
  rope.GlobalShap.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.GlobalShap.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.GlobalShap.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.GlobalShap.pool: []
  rope.GlobalShap.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.GlobalShap.representatives: []
  rope.GlobalShap.samples: []
  rope.GlobalShap.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.GlobalShap.seed: []
  rope.Local:
  - [method, POSITIONAL_OR_KEYWORD, null]
  - [row, POSITIONAL_OR_KEYWORD, null]
  - [radius, KEYWORD_ONLY, '0.5']
  - [neighbours, KEYWORD_ONLY, '2000']
  rope.Local.black_box: []
  rope.Local.coef_: []
  rope.Local.default_: []
  rope.Local.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.Local.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.Local.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.Local.intercept_: []
  rope.Local.method: []
  rope.Local.neighbours: []
  rope.Local.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.Local.radius: []
  rope.Local.row: []
  rope.Local.rules_: []
  rope.Local.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.Local.standardised_coef_: []
  rope.Local.terms_: []
  rope.Multi:
  - [method, POSITIONAL_OR_KEYWORD, null]
  - [groups, KEYWORD_ONLY, '3']
  rope.Multi.black_box: []
  rope.Multi.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.Multi.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.Multi.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.Multi.groups: []
  rope.Multi.method: []
  rope.Multi.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.Multi.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.Multi.subgroups_: []
  rope.Muse:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [max_rules, KEYWORD_ONLY, '10']
  - [max_width, KEYWORD_ONLY, '2']
  - [max_subgroups, KEYWORD_ONLY, '5']
  - [cuts, KEYWORD_ONLY, '7']
  - [min_support, KEYWORD_ONLY, '0.01']
  - [candidates, KEYWORD_ONLY, '5000']
  rope.Muse.black_box: []
  rope.Muse.candidates: []
  rope.Muse.cuts: []
  rope.Muse.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.Muse.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.Muse.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.Muse.max_rules: []
  rope.Muse.max_subgroups: []
  rope.Muse.max_width: []
  rope.Muse.min_support: []
  rope.Muse.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.Muse.rules_: []
  rope.Muse.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.PlainDecisionSet:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [s0, KEYWORD_ONLY, '0.0']
  - [delta_max, KEYWORD_ONLY, '1.0']
  - [samples, KEYWORD_ONLY, '10']
  - [max_rules, KEYWORD_ONLY, '10']
  - [max_width, KEYWORD_ONLY, '2']
  - [cuts, KEYWORD_ONLY, '7']
  - [penalty, KEYWORD_ONLY, '0.002']
  - [min_support, KEYWORD_ONLY, '0.01']
  - [candidates, KEYWORD_ONLY, '5000']
  - [seed, KEYWORD_ONLY, '0']
  rope.PlainDecisionSet.black_box: []
  rope.PlainDecisionSet.candidates: []
  rope.PlainDecisionSet.cuts: []
  rope.PlainDecisionSet.default_: []
  rope.PlainDecisionSet.delta_max: []
  rope.PlainDecisionSet.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.PlainDecisionSet.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.PlainDecisionSet.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.PlainDecisionSet.max_rules: []
  rope.PlainDecisionSet.max_width: []
  rope.PlainDecisionSet.min_support: []
  rope.PlainDecisionSet.penalty: []
  rope.PlainDecisionSet.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.PlainDecisionSet.rules_: []
  rope.PlainDecisionSet.s0: []
  rope.PlainDecisionSet.samples: []
  rope.PlainDecisionSet.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.PlainDecisionSet.seed: []
  rope.PlainLinear:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [s0, KEYWORD_ONLY, '0.0']
  - [delta_max, KEYWORD_ONLY, '1.0']
  - [solver, KEYWORD_ONLY, '''sample''']
  - [samples, KEYWORD_ONLY, '10']
  - [l2, KEYWORD_ONLY, 1e-05]
  - [seed, KEYWORD_ONLY, '0']
  rope.PlainLinear.black_box: []
  rope.PlainLinear.coef_: []
  rope.PlainLinear.decision_function:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.PlainLinear.delta_max: []
  rope.PlainLinear.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.PlainLinear.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.PlainLinear.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.PlainLinear.intercept_: []
  rope.PlainLinear.l2: []
  rope.PlainLinear.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.PlainLinear.predict_proba:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.PlainLinear.s0: []
  rope.PlainLinear.samples: []
  rope.PlainLinear.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.PlainLinear.seed: []
  rope.PlainLinear.solver: []
  rope.PlainLinear.standardised_coef_: []
  rope.PlainLinear.terms_: []
  rope.RobustDecisionSet:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [s0, KEYWORD_ONLY, '2.0']
  - [delta_max, KEYWORD_ONLY, '1.0']
  - [samples, KEYWORD_ONLY, '10']
  - [max_rules, KEYWORD_ONLY, '10']
  - [max_width, KEYWORD_ONLY, '2']
  - [cuts, KEYWORD_ONLY, '7']
  - [penalty, KEYWORD_ONLY, '0.002']
  - [min_support, KEYWORD_ONLY, '0.01']
  - [candidates, KEYWORD_ONLY, '5000']
  - [seed, KEYWORD_ONLY, '0']
  rope.RobustDecisionSet.black_box: []
  rope.RobustDecisionSet.candidates: []
  rope.RobustDecisionSet.cuts: []
  rope.RobustDecisionSet.default_: []
  rope.RobustDecisionSet.delta_max: []
  rope.RobustDecisionSet.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.RobustDecisionSet.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.RobustDecisionSet.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.RobustDecisionSet.max_rules: []
  rope.RobustDecisionSet.max_width: []
  rope.RobustDecisionSet.min_support: []
  rope.RobustDecisionSet.penalty: []
  rope.RobustDecisionSet.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.RobustDecisionSet.rules_: []
  rope.RobustDecisionSet.s0: []
  rope.RobustDecisionSet.samples: []
  rope.RobustDecisionSet.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.RobustDecisionSet.seed: []
  rope.RobustLinear:
  - [black_box, POSITIONAL_OR_KEYWORD, null]
  - [s0, KEYWORD_ONLY, '2.0']
  - [delta_max, KEYWORD_ONLY, '1.0']
  - [solver, KEYWORD_ONLY, '''sample''']
  - [samples, KEYWORD_ONLY, '10']
  - [l2, KEYWORD_ONLY, 1e-05]
  - [seed, KEYWORD_ONLY, '0']
  rope.RobustLinear.black_box: []
  rope.RobustLinear.coef_: []
  rope.RobustLinear.decision_function:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.RobustLinear.delta_max: []
  rope.RobustLinear.explain:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [problem, POSITIONAL_OR_KEYWORD, null]
  rope.RobustLinear.fit:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.RobustLinear.get_params:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [deep, POSITIONAL_OR_KEYWORD, 'True']
  rope.RobustLinear.intercept_: []
  rope.RobustLinear.l2: []
  rope.RobustLinear.predict:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.RobustLinear.predict_proba:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  rope.RobustLinear.s0: []
  rope.RobustLinear.samples: []
  rope.RobustLinear.score:
  - [self, POSITIONAL_OR_KEYWORD, null]
  - [X, POSITIONAL_OR_KEYWORD, null]
  - [y, POSITIONAL_OR_KEYWORD, None]
  rope.RobustLinear.seed: []
  rope.RobustLinear.solver: []
  rope.RobustLinear.standardised_coef_: []
  rope.RobustLinear.terms_: []
  run:
  - [config, POSITIONAL_OR_KEYWORD, null]
  - [directory, POSITIONAL_OR_KEYWORD, '''.''']
  - [cores, POSITIONAL_OR_KEYWORD, None]
  - [options, KEYWORD_ONLY, ()]
  snakefile: []
  stabilise:
  - [old, POSITIONAL_OR_KEYWORD, null]
  - [new, POSITIONAL_OR_KEYWORD, null]
  - [rows, POSITIONAL_OR_KEYWORD, null]
  - [adverse, KEYWORD_ONLY, None]
  - [threshold, KEYWORD_ONLY, None]
  - [label, KEYWORD_ONLY, None]
  - [keep, KEYWORD_ONLY, None]
  - [gain, KEYWORD_ONLY, '0.9']
  - [strength, KEYWORD_ONLY, None]
  - [fit_on, KEYWORD_ONLY, None]
  - [options, VAR_KEYWORD, null]
