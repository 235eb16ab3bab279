"""The one evaluation loop: pipelines are fitted in folds, and their predictions scored."""
