"""Running a program on several devices: channels, the collectives on them, and launches of per-device code."""
