"""What every other package uses: errors, files, limits, the cache and the terminal."""
