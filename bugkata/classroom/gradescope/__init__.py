"""The Gradescope autograder: `bundle` builds it, and `autograder` runs inside it."""
