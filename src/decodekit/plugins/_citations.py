"""Sources that several plugins cite."""

GRAF = "Graf, Kohn, Jazayeri and Movshon 2011, Nat Neurosci 14:239"
BERNARDI = "Bernardi et al. 2020, Cell 183:954"
