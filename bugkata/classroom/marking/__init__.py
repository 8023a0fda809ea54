"""Running the grader on each submission, and keeping its result."""
