"""Reading a grade off the table of outcomes by test and module."""
