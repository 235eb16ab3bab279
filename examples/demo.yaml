# When do simulated V1 and V4 tell ten shapes apart?
dataset:
  type: sim_v1v4
  window: [-0.1, 0.4]
  bin: 20 ms
  channels: {area: {each: [V1, V4]}}
preprocess: [pool]
decoder: lda
cv: {folds: 5}
analysis:
  - score
  - {type: sliding, width: 60 ms, stride: 20 ms, permutations: 39}
