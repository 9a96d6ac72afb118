description: Which reading of Li et al.'s equations does best on noisy validation labels, and what each term adds.
base:
  recipe: plain
  data.name: fashion-mnist
  data.train_size: 8000
  data.val_fraction: 0.625
  data.test_size: 2000
  model.name: cnn
  train.warmup: 3
  train.epochs: 15
  train.diagnostics: false
  validation.score: plain
conditions: {noise.kind: instance, noise.rate: 0.4}
choices:
  - {method.name: coteaching}
  - {method.name: causal, method.detach: [false, true]}
  - {method.name: causal, method.detach: false, method.alpha1: 0}
  - {method.name: causal, method.detach: false, method.alpha2: 0}
  - {method.name: causal, method.detach: false, method.alpha3: 0}
  - {method.name: causal, method.detach: false, method.score: policy}
  - {method.name: causal, method.detach: false, method.exchange: minimum}
reference: {method.name: coteaching}
seeds: [100, 101, 102]
objective: last10
pruning: none
