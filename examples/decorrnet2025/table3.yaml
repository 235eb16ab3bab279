# Table 3 and Figure 3c-d of Tan et al. 2025: six decoders on raw and decorrelated trials.
# For the recordings, list entries such as:
#   - {type: handwriting, path: singleLetters.mat, window: [0, 1], bin: 0.1}
#   - {type: speech, path: phonemes.mat, bin: 0.1}
#   - {type: center_out, path: "reaches/*.mat", window: [0, 1], bin: 0.1}
dataset:  # simulated
  - {type: sim_handwriting, n_channels: 32, n_classes: 8, repeats: 30, correlation: 0.4, window: [0, 1], bin: 0.1}
  - {type: sim_center_out, n_channels: 32, repeats: 30, correlation: 0.4, window: [0, 1], bin: 0.1}
denoiser: [none, decorrnet]
decoder: [svm, gru, mlp, moderntcn, timesnet, itransformer]
cv: {folds: 3, calibration: 0.2}  # the paper has 10 folds
