"""Built-in selectors, one a file. Modules that start with an underscore hold what several share."""
