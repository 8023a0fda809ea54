"""Making a kata and proving it fair."""
