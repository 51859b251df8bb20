"""A seeded differential tester: `python -m tests.differential --help`, from the root."""
