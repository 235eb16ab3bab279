# After `pip install .` in this folder. The data is simulated.
dataset: sim_center_out
decoder:
  - auto
  - {type: centroid, power: {each: [1, 2]}}
metrics: [worst_errors, auc]
analysis: [score, separation]
