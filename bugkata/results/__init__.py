"""Reports. `data` applies the feedback level; the others render only what it lets through."""
