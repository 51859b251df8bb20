"""Passes that make a program check itself as it runs."""
