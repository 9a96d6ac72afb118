extends: bae2024
description: Each estimator of T with FL, RW and RENT (Bae et al., Tables 1, 2 and 8).
choices:
  transition.name: [anchors, dualt, tv, volminnet, cycle, pdn, bltm, oracle]
  method.name: [ce, fl, rw, rent]
reference: {method.name: fl}
presets:
  paper:
    conditions:
      - {table: bae-1, data.name: [cifar10, cifar100], noise.kind: symmetric, noise.rate: [0.2, 0.5]}
      - {table: bae-1, data.name: [cifar10, cifar100], noise.kind: asymmetric, noise.rate: [0.2, 0.4]}
      - &human {table: bae-8, data.name: cifar10, noise.kind: human, noise.labels: [aggregate, random1, random2, random3, worst]}
      - {<<: *human, table: bae-2}  # a part of Table 8
    choices:
      - &uses {table: bae-1, transition.name: [anchors, dualt, tv, volminnet, cycle, oracle], method.name: [ce, fl, rw, rent]}
      - {<<: *uses, table: bae-8, transition.name: [anchors, dualt, tv, volminnet, cycle, pdn, bltm]}
      - {<<: *uses, table: bae-2, transition.name: [anchors, pdn, bltm]}
