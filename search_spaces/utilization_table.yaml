extends: bae2024
description: Each estimator of T with FL, RW and RENT (Bae et al., Tables 1, 2 and 8).
choices:
  transition.name: [anchors, dualt, tv, volminnet, cycle, pdn, bltm, oracle]
  method.name: [ce, fl, rw, rent]
reference: {method.name: fl}
presets:
  paper:
    conditions:
      - {data.name: [cifar10, cifar100], noise.kind: symmetric, noise.rate: [0.2, 0.5]}
      - {data.name: [cifar10, cifar100], noise.kind: asymmetric, noise.rate: [0.2, 0.4]}
      - {data.name: cifar10, noise.kind: human, noise.labels: [aggregate, random1, random2, random3, worst]}
