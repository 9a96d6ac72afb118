description: The error of each estimator under noise whose T is not symmetric.
base:
  data.name: fashion-mnist
  data.train_size: 12000
  data.test_size: 2000
  model.name: mlp
  method.name: fl
  train.epochs: 10
conditions:
  - {noise.kind: asymmetric, noise.rate: 0.4}
  - {noise.kind: pairflip, noise.rate: 0.3}
choices: {transition.name: [anchors, dualt, tv, volminnet, cycle, pdn, bltm, t-revision, hoc, confident]}
seeds: [0]
figures: [{kind: matrices}]
