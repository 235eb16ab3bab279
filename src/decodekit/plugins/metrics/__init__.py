"""Built-in metrics, one a file. In `score_stack`, labels are positions among the classes."""
