"""The search for a test that kills a surviving mutant, which `audit` and `new --from` offer."""
