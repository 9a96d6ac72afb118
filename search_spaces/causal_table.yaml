extends: li2025
description: The causal method and its ablation, against CE and co-teaching (Li et al., Tables 1 to 3).
conditions: {noise.kind: instance, noise.rate: [0.2, 0.4]}
choices:
  method.name: [ce, coteaching, causal]
  method.policy: [false, true]
reference: {method.name: coteaching}
presets:
  paper:
    conditions:
      - {data.name: fashion-mnist, noise.kind: symmetric, noise.rate: [0.2, 0.8]}
      - {data.name: fashion-mnist, noise.kind: [asymmetric, instance], noise.rate: [0.2, 0.4]}
      - {data.name: [svhn, cifar10, cifar100], noise.kind: instance, noise.rate: [0.2, 0.3, 0.4, 0.45, 0.5]}
