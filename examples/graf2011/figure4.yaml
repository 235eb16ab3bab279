# Supplementary figure 4: the discrimination threshold against population size.
# The data are simulated. For the recordings, replace the dataset: see docs/graf2011.md.
dataset:
  type: lnp
  n_classes: 72
  period: 360
  repeats: 50
  duration: 1.28
  bin: 1.28
  gain: 40
selector: {type: random, k: {each: [5, 10, 20, 40]}, draws: 3}
decoder: [eld, cb_eld]
cv: {folds: 5}
analysis: neurometric
