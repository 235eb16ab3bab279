# Figures 4 and 7: accuracy against the number of electrodes, and where the chosen ones look.
# The data are simulated. For the recordings, replace the dataset: see docs/hadorn2022.md.
dataset:
  type: sim_v1v4
  window: [0, 0.6]
  bin: 50 ms
selector:
  - none
  - {type: se, k: &k {each: [8, 32, 128, 256]}}
  - {type: rf_random, name: overlap above 0.2, threshold: 0.2, k: *k, draws: 4}
  - {type: rf_random, name: overlap above 0.01, threshold: 0.01, k: *k, draws: 4}
  - {type: random, k: *k, draws: 4}
decoder: cnn
cv: {folds: 5} # the paper has 10
