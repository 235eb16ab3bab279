# Supplementary figure 8: decoding across contrast.
# The data are simulated. For the recordings, replace the dataset: see docs/graf2011.md.
dataset:
  type: lnp
  n_classes: 72
  period: 360
  repeats: 50
  duration: 1.28
  bin: 1.28
  gain: 40
  contrasts: [1, 0.1]
decoder: [eld, cb_eld]
analysis:
  - {type: neurometric, name: full contrast, within: {contrast: 1}}
  - {type: neurometric, name: low contrast, within: {contrast: 0.1}}
  - {type: neurometric, name: generalised, train: {contrast: 1}, test: {contrast: 0.1}}
  - type: neurometric
    name: offset-corrected
    train: {contrast: 1}
    test: {contrast: 0.1}
    adapt: offset
