"""Finding copies, and other reasons for a person to look at a submission."""
