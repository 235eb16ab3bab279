"""The one evaluation loop: splits, fits, metrics and the tests on them."""
