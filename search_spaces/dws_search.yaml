extends: bae2024
description: Alpha, sigma, the budget and the VRNL weight of DWS together, by Optuna.
choices:
  method.name: dws
  method.alpha: search
  method.sigma: search
  method.budget: search
  method.vrnl: search
search:
  trials: 30
  baselines: {method.name: [rw, rent]}
reference: {method.name: rent}
presets:
  small:
    search: {trials: 60}
  paper:
    base: {data.val_fraction: 0.1, transition.name: dualt}  # a search needs a validation split
    search: {trials: 60}
