"""A course's own learners and rules, and the marks that follow from them."""
