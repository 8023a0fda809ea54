"""The learner's loop: the workspace, the next step and the hints."""
