"""`bugkata audit`: how well a user's own tests check their own module."""
