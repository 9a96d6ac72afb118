extends: bae2024
description: FL, RW and RENT over the rate of symmetric noise (Bae et al., Figure 11).
conditions: {noise.kind: symmetric, noise.rate: [0.1, 0.3, 0.5, 0.7, 0.9]}
choices: &choices
  method.name: [fl, rw, rent]
reference: {method.name: fl}
presets:
  paper:
    conditions:
      data.name: cifar10
      noise.kind: symmetric
      noise.rate: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
      <<: *choices
