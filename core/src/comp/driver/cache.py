"""The compile cache: saved programs in a folder, by a hash of all that they depend on.

Whatever goes wrong with it costs a compile, and nothing else.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from comp import __version__
from comp.context import Context
from comp.errors import Error
from comp.files import replacing
from comp.files.sources import Input
from comp.files.weights import digest_of, size_of
from comp.hooks import TargetSpec, resolve
from comp.program import Program
from comp.program.loading import load_in
from comp.registry import KERNEL, Registry

MAX_BYTES = 2 << 30
MAX_ENTRIES = 2000
_ABANDONED_SECONDS = 3600
_ENTRY = re.compile(r"[0-9a-f]{64}\.(comp|part)")
_PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial")  # what a save leaves if its process is killed
_RUN_TIME_VARIABLES = ("COMP_CACHE", "COMP_THREADS")


def cache_folder() -> Path | None:
    setting = os.environ.get("COMP_CACHE")
    if setting:
        return None if setting == "off" else Path(setting)
    import platformdirs

    return Path(platformdirs.user_cache_dir("comp-compiler"))


def entry_for(source: Input, target: TargetSpec, context: Context, choices: Iterable[object]) -> Path | None:
    """Where this compile is kept, if it can be. `choices` is whatever else selects its passes."""
    folder, registry, settings = cache_folder(), context.registry, context.settings
    installed = all(plugin.version or plugin.name == KERNEL for plugin in registry.plugins.values())
    if folder is None or target.fingerprint is None or not installed:
        return None
    companions = [state for path in _companions(source, registry) for state in _file_states(path)]
    if len(source.contents) + size_of(settings.params) + sum(size for _, size, _ in companions) > MAX_BYTES // 2:
        return None
    facts = [
        _plugin_stamp(registry),
        resolve(target.fingerprint)(settings),
        replace(settings, params={}),
        digest_of(settings.params),
        sorted(
            item for item in os.environ.items() if item[0].startswith("COMP_") and item[0] not in _RUN_TIME_VARIABLES
        ),
        (source.name, type(source.contents), len(source.contents)),
        companions,
        *choices,
    ]
    digest = hashlib.sha256(ascii(facts).encode())
    digest.update(source.identity)
    return folder / f"{digest.hexdigest()}.comp"


def _companions(source: Input, registry: Registry) -> list[str]:
    """Searching a large file for their names would take longer than loading its program."""
    if isinstance(source.contents, (str, bytes)):
        paths = source.companions(registry)
    else:
        digest = hashlib.sha256(
            ascii((_plugin_stamp(registry), os.path.abspath(source.name), source.identity)).encode()
        )
        paths = json.loads(remembered(digest.hexdigest(), lambda: json.dumps(source.companions(registry)).encode()))
    return list(filter(os.path.isfile, paths))


def fetch(entry: Path, context: Context) -> Program | None:
    try:
        program = load_in(context, entry)
    except Error:
        return None
    with suppress(OSError):
        os.utime(entry)  # Eviction goes by last use.
    return program


def store(entry: Path, program: Program) -> None:
    with suppress(OSError, Error):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        program.save(entry)
        entry.chmod(0o400)  # so that a loader may map it
    with suppress(OSError):
        _evict(entry.parent)


def remembered(digest: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, for a plugin's own slow step. `digest` is the SHA-256, in hex, of all that it depends on."""
    if (folder := cache_folder()) is None:
        return make()
    entry = folder / f"{digest}.part"
    with suppress(OSError):
        kept = entry.read_bytes()
        if kept[:32] == hashlib.sha256(kept[32:]).digest():
            os.utime(entry)
            return kept[32:]
    made = make()
    with suppress(OSError, Error):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(entry) as partial:
            partial.write_bytes(hashlib.sha256(made).digest() + made)
        _evict(folder)
    return made


def _evict(folder: Path) -> None:
    """Drop the entries used longest ago. The folder may hold a user's files too, which are left alone."""
    entries = []
    for file in list(os.scandir(folder)):
        with suppress(FileNotFoundError):  # Another process may be at it too.
            if _ENTRY.fullmatch(file.name):
                entries.append((file.stat().st_mtime_ns, file.stat().st_size, file.path))
            elif _PARTIAL.fullmatch(file.name) and file.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                os.unlink(file.path)
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        total += size
        if total > MAX_BYTES or count > MAX_ENTRIES:
            Path(path).unlink(missing_ok=True)


@cache
def _plugin_stamp(registry: Registry) -> str:
    """Versions, and the state of each file: a plugin under development changes without a new version."""
    facts: list[object] = [__version__]
    for plugin in registry.plugins.values():
        if file := getattr(plugin.module, "__file__", None):
            root = os.path.dirname(file) if plugin.module.__package__ else file
            facts += [plugin.name, plugin.version, sorted(_file_states(root))]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _file_states(path: str) -> Iterator[tuple[str, int, int]]:
    pending = [path]
    for each in pending:
        try:
            state = os.stat(each)
            if stat.S_ISDIR(state.st_mode):
                pending += [f"{each}/{name}" for name in os.listdir(each) if name != "__pycache__"]
            else:
                yield each, state.st_size, state.st_mtime_ns
        except OSError:
            continue
