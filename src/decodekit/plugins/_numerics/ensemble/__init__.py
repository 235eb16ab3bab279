"""The models that `auto` averages. `fitting` is the entry; docs/auto.md gives the reasoning.

Axes are named S (training sets, fitted at once), T (bins or time modes), n (trials), K (classes)
and C (channels). Trials are held as T x n x C, so that a product over either end is one call.
"""
