"""What an assignment is: its manifest, its known bugs and its mutants."""
