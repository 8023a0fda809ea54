"""Turning a class's wrong programs into known bugs."""
