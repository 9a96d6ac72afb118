plugins: example_plugin.py
base: {data.root: /data, data.train_size: 200, data.test_size: 50, model.width: 4, train.epochs: 8, train.batch_size: 32, train.diagnostics: no, train.lr: 0.03}
conditions: {noise.kind: pairflip, noise.rate: 0.2}
choices:
  - {method.name: [ce, rent, tempered]}
  - {method.name: ce, train.lr: 1e-9}
  - {method.name: joint, train.average: [0, 0.5]}
seeds: [0]
