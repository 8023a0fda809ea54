"""`make bench`: bugkata beside the slow, plain ways, which the tests also use as oracles."""
