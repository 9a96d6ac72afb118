extends: causal_readings.yaml
description: The causal method, its ablation, co-teaching and CE, on seeds that chose nothing.
base: {data.train_size: 4000, data.val_fraction: 0.25, train.diagnostics: true, validation.score: corrected}
choices: {method.name: [ce, coteaching, causal], method.policy: [false, true]}
reference: {method.name: coteaching}
seeds: [0, 1, 2]
figures: [{kind: points}, {kind: curves}, {kind: matrices}, {kind: pictures}]
