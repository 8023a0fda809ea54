"""One learner, on their own machine and in their own files."""
