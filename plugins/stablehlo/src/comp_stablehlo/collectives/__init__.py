"""Programs for several devices: collectives and launches become calls of the HAL, which runs them on a channel."""
