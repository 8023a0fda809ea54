"""The run operation: a suite against the source text of one module, giving an outcome per test.

`disguise`, `pool` and `sandbox` work in the command's own process. The
rest works in a host process, or in the children that a host forks.
"""
