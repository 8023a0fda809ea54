"""One run of one suite on one variant.

`runner` works in the command's own process, `service` in a host, and the rest in the children
that a host starts. `session` and `loop` drive pytest, and are the place to start reading.
"""
