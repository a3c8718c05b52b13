"""Where the search's tasks run, how far they have come, and their checkpoints."""
