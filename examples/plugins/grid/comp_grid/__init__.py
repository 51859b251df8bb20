"""A new input dialect for comp, which runs natively."""
