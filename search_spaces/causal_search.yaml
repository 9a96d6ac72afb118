extends: li2025
description: Beta and the three loss weights of the causal method by Optuna, from the paper's point.
choices:
  method.name: causal
  method.beta: search
  method.alpha1: search
  method.alpha2: search
  method.alpha3: search
search:
  trials: 20
  finalists: 2
  start: {method.beta: 0.2, method.alpha1: 0.1, method.alpha2: 0.1, method.alpha3: 0.1}
  baselines: {method.name: causal, method.policy: [true, false]}
reference: {method.policy: true}
presets:
  paper:
    base: {data.val_fraction: 0.1}  # a search needs a validation split
    conditions: {data.name: cifar10, noise.kind: instance, noise.rate: [0.2, 0.3, 0.4, 0.45, 0.5]}
    search: {trials: 60, finalists: 3}
