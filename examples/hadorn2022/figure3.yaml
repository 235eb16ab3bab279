# Figure 3: accuracy in a moving window, by area and width. The data are simulated.
# For the recordings, replace the dataset: see docs/hadorn2022.md.
dataset:
  type: sim_v1v4
  signal: 1.0 # twice the default, to make up for few trials
  window: [-0.1, 0.3]
  bin: 10 ms
  channels: {area: {each: [V1, V4]}}
decoder: cnn
cv: {folds: 5}
analysis: {type: sliding, width: {each: [20 ms, 30 ms, 150 ms, 300 ms]}, stride: 20 ms}
