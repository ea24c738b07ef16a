# Does the advice of Meyer et al. hold for several classes and for a number? See docs/outcomes.md.
seed: 0
trials: 10

studies:
  birdstrikes: &birdstrikes
    description: Four grades of damage, before and from 1998.
    dataset: birdstrikes
    shifts:
      temporal: { column: Flight Date, cutoff: 1998-01-01 }
    models:
      relu_wd0.001: &relu { kind: mlp, depth: 3, learning_rate: 0.1, weight_decay: 0.001 }
      relu_wd0: { <<: *relu, weight_decay: 0 }
      relu_wd0.01: { <<: *relu, weight_decay: 0.01 }
      softplus5_wd0.001: { <<: *relu, activation: softplus, beta: 5 }
    updates:
      retrain: {}
      finetune: { epochs: 10, learning_rate: 0.01 }
    explainers: [saliency]
    top_k: [5]
    controls: []

  bike:
    <<: *birdstrikes
    description: The number of rentals in an hour, in 2011 and in 2012.
    dataset: bike_rentals
    shifts:
      temporal: { column: dteday, cutoff: 2012-01-01 }
