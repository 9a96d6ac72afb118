extends: bae2024
description: FL and RENT as the true T is made worse (Bae et al., Figures 12 and 13).
conditions: {noise.kind: symmetric, noise.rate: 0.5, transition.error: [0, 0.05, 0.1, 0.2, 0.3]}
choices:
  method.name: [fl, rent]
reference: {method.name: fl}
presets:
  paper:
    tables: [bae-4]
    # One step more would leave T with no information about the label.
    conditions:
      - {noise.kind: symmetric, noise.rate: 0.2, transition.error: [0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}
      - {noise.kind: symmetric, noise.rate: 0.5, transition.error: [0, 0.05, 0.1, 0.2, 0.3]}
