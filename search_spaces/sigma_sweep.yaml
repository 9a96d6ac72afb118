extends: bae2024
description: Noise on the labels of CE (SNL) and of RW, against RENT (Bae et al., Figures 4 and 15, Table 11).
choices: &choices
  method.name: [ce, rw, rent]
  method.sigma: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 1]
reference: {method.name: rent}
presets:
  paper:
    tables: [bae-11]
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
      <<: *choices
