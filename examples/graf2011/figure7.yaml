# Supplementary figure 7: likelihood decoders against point estimators.
# The data are simulated. For the recordings, replace the dataset: see docs/graf2011.md.
dataset:
  type: lnp
  n_classes: 72
  period: 360
  repeats: 50
  duration: 1.28
  bin: 1.28
  gain: 40
decoder: [eld, cb_eld, pid, lse, pv]
analysis: [score, neurometric]
