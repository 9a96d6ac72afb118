extends: bae2024
description: How often RENT beats FL, over optimizers and network depths (Bae et al., Table 10).
choices:
  - {train.optimizer: adam, train.lr: 0.001, model.name: [mlp, cnn], method.name: [fl, rent]}
  - {train.optimizer: sgd, train.lr: 0.01, model.name: [mlp, cnn], method.name: [fl, rent]}
reference: {method.name: fl}
presets:
  paper:
    tables: [bae-10]
    # The paper's text does not give SGD's rate; 0.01 is that of the estimators' own papers.
    choices:
      - &adam
        train.optimizer: adam
        train.lr: 0.001
        model.name: [resnet18, resnet34, resnet50]
        transition.name: [anchors, dualt, tv, volminnet, cycle, oracle]
        method.name: [fl, rent]
      - {<<: *adam, train.optimizer: sgd, train.lr: 0.01}
