# Table 1: accuracy by network, area and duration after onset. The data are simulated.
# For the recordings, replace the dataset: see docs/hadorn2022.md.
dataset:
  type: sim_v1v4
  n_channels: 256
  window: [0, 1.2]
  bin: 50 ms
  channels: {area: {each: [V1, V4, [V1, V4]]}}
decoder: [cnn, gru]
cv: {folds: 5} # the paper has 10
analysis: {type: cumulative, start: 0, durations: [150 ms, 300 ms, 800 ms, 1200 ms]}
