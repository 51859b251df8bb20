"""Programs that test themselves: the check dialect, the comparisons behind it, and `comp check`."""
