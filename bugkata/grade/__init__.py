"""The engine put to work on a kata: grading a suite, and checking a learner's code."""
