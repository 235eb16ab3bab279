# Table 2 of Tan et al. 2025: every denoiser before five decoders.
dataset:  # simulated; for the recording: {type: handwriting, path: singleLetters.mat, window: [0, 1], bin: 0.1}
  type: sim_handwriting
  n_channels: 32
  n_classes: 8
  repeats: 30
  correlation: 0.4
  window: [0, 1]
  bin: 0.1
denoiser: [none, diffusion, wavelet, deepfilter, fecam, mecge, tcdae, decorrnet]
decoder: [svm, gru, mlp, moderntcn, timesnet]
cv: {folds: 3, calibration: 0.2}  # the paper has 10 folds
