"""A project's source files, edits to them, and the variants that edits make."""
