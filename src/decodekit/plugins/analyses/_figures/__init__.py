"""The built-in analyses' own figures. Each `draw` gets the lines of one type of analysis."""
