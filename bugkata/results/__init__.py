"""Reports. `model` has their shapes, and each text and page renders only what is in one."""
