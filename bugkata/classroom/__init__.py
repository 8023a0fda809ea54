"""Grading a whole class: from a course download to a gradebook, or inside Gradescope."""
