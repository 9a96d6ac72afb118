extends: li2025
description: The causal method as the training images are perturbed (Li et al., Figure 4).
base: {method.alpha2: 0.01}  # the paper's value for perturbed images
conditions:
  - {noise.kind: instance, noise.rate: 0.5, data.perturbation: [0, 0.6, 1]}
  - {noise.kind: instance, noise.rate: 0.2, data.perturbation: 0.6}
choices:
  method.name: [coteaching, causal]
  method.policy: [false, true]
reference: {method.name: coteaching}
presets:
  paper:
    conditions:
      - {noise.kind: instance, noise.rate: 0.5, data.perturbation: [0, 0.2, 0.4, 0.6, 0.8, 1]}
      - {noise.kind: instance, noise.rate: [0.1, 0.2, 0.3, 0.4, 0.5], data.perturbation: 0.6}
