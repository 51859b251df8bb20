import os
import sys
from pathlib import Path

from comp.registry import default_registry

# A test must compile what it tests, and leave nothing in the user's cache.
os.environ["COMP_CACHE"] = "off"

# `COMP_PLUGINS=vm pytest plugins/vm` behaves as if the plugins that vm does not require were not installed.
if os.environ.get("COMP_PLUGINS"):
    for folder in Path(__file__).with_name("plugins").iterdir():
        if folder.name not in default_registry().plugins:
            sys.modules[f"comp_{folder.name}"] = None
