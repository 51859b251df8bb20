"""A plugin of pytest that keeps, of each file with many tests, an even share."""

from itertools import groupby

MOST_PER_FILE = 20


def pytest_collection_modifyitems(items):
    files = [list(tests) for _, tests in groupby(items, lambda item: item.path)]
    items[:] = [test for tests in files for test in tests[:: -(-len(tests) // MOST_PER_FILE)]]
