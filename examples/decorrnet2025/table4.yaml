# Table 4 of Tan et al. 2025: accuracy and noise correlation without each of DeCorrNet's parts.
dataset:  # simulated; for the recording: {type: handwriting, path: singleLetters.mat, window: [0, 1], bin: 0.1}
  type: sim_handwriting
  n_channels: 32
  n_classes: 8
  repeats: 60
  correlation: 0.4
  window: [0, 1]
  bin: 0.1
denoiser:
  - none
  - decorrnet
  - {type: decorrnet, task_encoder: false, name: no task encoder}
  - {type: decorrnet, attention: false, name: no attention}
  - {type: decorrnet, learn_weights: false, name: fixed weights}
  - {type: decorrnet, variant: paper, name: as printed}
decoder: itransformer
cv: {folds: 3, calibration: 0.2}  # the paper has 10 folds
analysis: [score, correlations]
