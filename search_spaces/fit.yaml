description: What `noisylab fit` searches. It adds the data, and sizes that suit it.
base:
  recipe: plain
  transition.name: dualt
  train.average: 0.2  # steadier curves, so that the best epoch is less a matter of luck
  train.diagnostics: false
objective: best
search: {trials: 60, finalists: 1}
seeds: [0]
reference: {method.name: ce}
presets:
  vectors:  # a table, or frozen features
    base: {train.epochs: 20, train.lr: 0.003}
    choices:
      method.name: &methods [ce, gce, elr, rent]
      model.name: [linear, mlp]
      train.lr: {low: 0.0003, high: 0.03, log: true}
      train.weight_decay: {low: 0.00001, high: 0.3, log: true}
    search:
      baselines: {method.name: *methods}
  pixels:  # the network itself is trained
    base: {train.epochs: 15}
    choices:
      method.name: *methods
      train.lr: {low: 0.00003, high: 0.01, log: true}
    search:
      baselines: {method.name: [ce, elr]}
