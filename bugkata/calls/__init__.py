"""Recordings of calls on a module: making, replaying and shrinking them."""
