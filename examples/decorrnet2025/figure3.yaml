# Figure 3a-b of Tan et al. 2025: discrimination of two orientations by 1,000 neurons.
dataset:  # simulated; for the recording: {type: kafashan, path: m25_170512.mat, trials: {direction: [45, 90]}}
  type: lnp
  n_channels: 1000
  n_classes: 2
  spacing: 10
  repeats: 700
  bin: 0.5
denoiser: [none, whiten, decorrnet]
decoder: [max_correlation, svm]
cv: {calibration: 0.2}
analysis: [score, information]
