base: {data.root: /data, data.train_size: 400, data.val_fraction: 0.4, data.test_size: 50, model.width: 4, train.epochs: 8, train.batch_size: 32, train.diagnostics: no}
conditions: {noise.kind: pairflip, noise.rate: 0.2}
choices: {train.lr: {low: 0.001, high: 0.1, log: true}}
search: {trials: 5, finalists: 1}
seeds: [0]
