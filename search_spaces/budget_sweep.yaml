extends: bae2024
description: RENT over the resampling budget M, against FL (Bae et al., Figure 8).
choices: &choices
  method.name: [fl, rent]
  method.budget: [0.125, 0.25, 0.5, 0.75, 1]
reference: {method.name: fl}
presets:
  paper:
    conditions: {data.name: cifar10, noise.kind: symmetric, noise.rate: [0.2, 0.5]}
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
      <<: *choices
