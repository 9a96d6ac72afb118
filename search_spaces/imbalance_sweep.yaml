extends: bae2024
description: FL, RW and RENT on a long-tailed training set (Bae et al., Figure 20).
conditions: {noise.kind: symmetric, noise.rate: 0.5, data.imbalance: [1, 2, 5, 10]}
choices: &choices
  method.name: [fl, rw, rent]
reference: {method.name: fl}
presets:
  paper:
    # The paper's text does not list its ratios; these are the customary ones.
    conditions:
      - {noise.kind: symmetric, noise.rate: [0.2, 0.5], data.imbalance: [1, 10, 50, 100]}
      - {noise.kind: asymmetric, noise.rate: [0.2, 0.4], data.imbalance: [1, 10, 50, 100]}
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle]
      <<: *choices
