extends: bae2024
description: Resampling within the batch, the whole set or each class, and thresholding (Bae et al., Tables 12 and 13).
choices: &choices
  method.name: [rent, threshold]
  method.sampling: [batch, global, classwise]
reference: {method.sampling: batch}
presets:
  paper:
    tables: [bae-12, bae-13]
    choices:
      transition.name: [anchors, dualt]
      <<: *choices
