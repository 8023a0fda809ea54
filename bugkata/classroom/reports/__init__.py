"""All that a run writes: gradebooks, feedback, pages and files for the platforms."""
