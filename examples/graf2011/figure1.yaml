# Supplementary figure 1: linear and nonlinear discrimination of neighbouring directions.
# The data are simulated. For the recordings, replace the dataset: see docs/graf2011.md.
dataset:
  type: lnp
  n_classes: 72
  period: 360
  repeats: 50
  duration: 1.28
  bin: 1.28
  gain: 40
preprocess: [pool]
decoder:
  - {type: svm, name: linear, C: 0.02}
  - {type: svm, name: quadratic, kernel: polynomial, degree: 2, gamma: 1}
  - {type: svm, name: cubic, kernel: polynomial, degree: 3, gamma: 1}
  - {type: svm, name: gaussian, kernel: gaussian, gamma: mean_distance}
  - type: mlp
    name: ann
    width: 5
    activation: sigmoid
    dropout: 0
    batch_size: 100  # every training trial of a pair: batch backpropagation
    lr: 0.03
    epochs: 25
    validation: 0
analysis: {type: neurometric, refit: true, max_delta: 5}
