"""From the protocol buffer to the dialect."""
