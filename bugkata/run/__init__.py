"""Running a suite on a module, and replaying what it recorded on others.

`runner` and `variants` work in the command's own process. The rest works in a host process, or
in the children that a host starts.
"""
