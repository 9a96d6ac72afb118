extends: bae2024
description: The VRNL weight on FL and on RENT (Bae et al., Tables 5 and 6).
choices: &choices
  method.name: [fl, rent]
  method.vrnl: [0, 0.0001, 0.001, 0.01, 0.05]
reference: {method.name: fl, method.vrnl: 0}
presets:
  paper:
    tables: [bae-5, bae-6]
    choices:
      transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
      <<: *choices
