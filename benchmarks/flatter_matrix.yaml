extends: cifar_long.yaml
description: What a T that overstates the noise does to RW. An error of 0.12 gives the diagonal of the full-length runs' estimate.
base: {transition.name: oracle}
choices: {method.name: [rw], transition.error: [0, 0.12, 0.24]}
reference: {transition.error: 0}
