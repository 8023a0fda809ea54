"""Child processes, their limits and the sandbox. Nothing here knows of pytest."""
