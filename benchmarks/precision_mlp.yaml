description: Does bfloat16 cost an MLP accuracy?
base:
  data.name: fashion-mnist
  data.train_size: 3000
  data.test_size: 2000
  data.val_fraction: 0
  model.name: mlp
  method.name: dws
  transition.name: oracle
  train.warmup: 2
  train.epochs: 6
  train.schedule: cosine
  train.diagnostics: false
conditions: {noise.kind: symmetric, noise.rate: 0.4}
choices: {train.precision: [float32, bfloat16]}
seeds: [0, 1, 2, 3, 4, 5]
objective: last
