"""A learner's files, read without running them and without changing them."""
