"""The passes that need no dialect."""
