extends: bae2024
description: DWS over alpha, between RENT and RW (Bae et al., Figures 3 and 14).
choices: &choices
  method.name: [rent, dws, rw]
  method.alpha: [0.1, 0.2, 0.5, 1, 10, 100, 1000]
reference: {method.name: rw}
presets:
  small:
    seeds: [0, 1, 2, 3, 4]
  paper:
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
      <<: *choices
