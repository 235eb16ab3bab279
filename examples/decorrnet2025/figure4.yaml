# Figure 4 of Tan et al. 2025: the weights of the signal and noise terms during training.
dataset:  # simulated; for the recording: {type: handwriting, path: singleLetters.mat, window: [0, 1], bin: 0.1}
  type: sim_handwriting
  n_channels: 32
  n_classes: 8
  repeats: 60
  correlation: 0.4
  window: [0, 1]
  bin: 0.1
denoiser:
  - {type: decorrnet, epochs: 200}
  - {type: decorrnet, epochs: 200, variant: paper, name: as printed}
decoder: svm
cv: {calibration: 0.2}
