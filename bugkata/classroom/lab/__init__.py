"""What a lab stores, and which of it is marked. `class` and `mine` read it with no web library."""
