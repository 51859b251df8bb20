"""Facts about a dispatch, as index expressions: its loops, and the addresses that they touch.

Scheduling weighs them, and the emitter follows them. Nothing here chooses or emits.
"""
