# Supplementary figure 6: neurometric functions on raw and on shuffled trials.
# The data are simulated. For the recordings, replace the dataset: see docs/graf2011.md.
dataset:
  type: lnp
  n_classes: 72
  period: 360
  repeats: 50
  duration: 1.28
  bin: 1.28
  gain: 40
denoiser: [none, {type: shuffle, apply_to: both, name: shuffled}]
decoder: [eld, cb_eld, pid]
analysis: neurometric
