# Figure 2: t-SNE maps of single trials, by area. The data are simulated.
# For the recordings, replace the dataset: see docs/hadorn2022.md.
dataset:
  type: sim_v1v4
  signal: 1.0 # twice the default, to make up for few trials
  repeats: 40
  window: [0, 1.2]
  bin: 20 ms
  channels: {area: {each: [V1, V4, [V1, V4]]}}
analysis: {type: embedding, n_components: 15}
