"""Causal decoders of a continuous target. `filtering` and `stacking` are the entries.

A fit returns a dict of arrays. A tracker takes that dict and lanes x time x channels of activity,
where a lane is an independent sequence. A fit scores its parts by pushing held-out stretches of
the training data through the same trackers.
"""
