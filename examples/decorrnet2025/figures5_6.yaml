# Figures 5 and 6 of Tan et al. 2025: signal and noise correlations before and after denoising.
dataset:  # simulated; for the recording: {type: handwriting, path: singleLetters.mat, window: [0, 1], bin: 0.1}
  type: sim_handwriting
  n_channels: 32
  n_classes: 8
  repeats: 60
  correlation: 0.4
  window: [0, 1]
  bin: 0.1
denoiser: [none, whiten, decorrnet, {type: decorrnet, variant: paper, name: as printed}]
cv: {calibration: 0.2}
analysis: correlations
