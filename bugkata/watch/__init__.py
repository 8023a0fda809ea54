"""`watch`, which grades a workspace in the terminal at each save."""
