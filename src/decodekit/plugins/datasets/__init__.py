"""Built-in datasets, one a file. Modules that start with an underscore hold what several share."""
