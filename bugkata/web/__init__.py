"""`bugkata serve`: the katas in a browser, for one learner or for a class."""
