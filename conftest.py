import os

# A test must compile what it tests, and leave nothing in the user's cache.
os.environ["COMP_CACHE"] = "off"
