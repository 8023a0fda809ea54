"""The compare operation: a module against the corrected one, over generated calls."""
