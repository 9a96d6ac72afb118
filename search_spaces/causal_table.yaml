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
      - {table: li-1, data.name: fashion-mnist, noise.kind: symmetric, noise.rate: [0.2, 0.8]}
      - {table: li-1, data.name: fashion-mnist, noise.kind: [asymmetric, instance], noise.rate: [0.2, 0.4]}
      - {table: li-2, data.name: svhn, noise.kind: instance, noise.rate: &rates [0.2, 0.3, 0.4, 0.45, 0.5]}
      - {table: li-3, data.name: [cifar10, cifar100], noise.kind: instance, noise.rate: *rates}
