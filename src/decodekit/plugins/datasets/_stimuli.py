"""Class names that a paper's dataset and its simulator share."""

from string import ascii_lowercase

SHAPES = ("I", "U", "A", "L", "T", "V", "S", "Y", "J", "square")
CHARACTERS = (*ascii_lowercase, "greaterThan", "comma", "apostrophe", "tilde", "questionMark")
