"""Expansions of StableHLO and CHLO ops into simpler StableHLO, which every target shares."""
