extends: bae2024
description: Weights, memorisation, the resampled set and T (Bae et al., Figures 5 to 7, 10 and 17; Li et al., Figures 6 and 7).
conditions: {noise.kind: symmetric, noise.rate: [0.2, 0.5]}
choices:
  method.name: [ce, fl, rw, rent, causal]
reference: {method.name: fl}
presets:
  paper:
    base: {transition.name: cycle}
    conditions:
      - {noise.kind: symmetric, noise.rate: [0.2, 0.5]}
      - {noise.kind: instance, noise.rate: 0.3}
