"""Mutates the project's own MLIR files. The only outcomes allowed are a module that round-trips, and `comp.Error`.

For a long run: `python tests/test_text_fuzz.py 100000`.
"""

import random
import re
import sys
import traceback
from functools import cache
from pathlib import Path

import comp
from comp.text import print_op

ROOT = Path(__file__).parent.parent
TOKEN = re.compile(r'"[^"\n]*"|[%@#!^]?[A-Za-z_][\w.]*|%?\d+|->|\s+|.')
HOSTILE = [
    "0",
    "1",
    "-1",
    "64",
    "9" * 19,
    "9" * 5000,
    "0x",
    "1.0e999",
    "?",
    "*",
    "[]",
    "{}",
    "()",
    '""',
    "\0",
    "é",
    "²",
]
KINDS = [re.compile(kind) for kind in (r"\d+", r"%.*", r"\w+\.\w.*", r"x?(?:[\dx]*)(?:[su]?i|b?f)\d+", r"\w+")]


@cache
def corpus():
    """The tokens of each valid piece, in the custom and the generic form."""
    texts = []
    for folder in ("core/tests", "plugins", "tests", "examples"):
        for path in sorted((ROOT / folder).rglob("*.mlir")):
            for piece in path.read_text().split("// -----"):
                try:
                    texts += [re.sub(r"//.*\n", "\n", piece), print_op(comp.parse(piece), generic=True)]
                except comp.Error:
                    continue
    return [TOKEN.findall(text) for text in texts if len(text) < 8000]


def mutated(seed):
    rng = random.Random(seed)
    tokens, donor = list(rng.choice(corpus())), rng.choice(corpus())
    for _ in range(rng.choice([1, 1, 2, 3])):
        at, how = rng.randrange(len(tokens) + 1), rng.randrange(10)
        if how < 5:  # A token of the same kind gets past the parser, to the verifiers.
            kind = rng.choice(KINDS)
            if places := [place for place, token in enumerate(tokens) if kind.fullmatch(token)]:
                tokens[rng.choice(places)] = rng.choice([*filter(kind.fullmatch, tokens + donor), *HOSTILE[:5]])
        elif how < 7:
            del tokens[at : at + rng.choice([1, 1, 2, 3, 8, len(tokens)])]
        elif how < 9:
            source = rng.choice([tokens, donor])
            start = rng.randrange(len(source) + 1)
            tokens[at:at] = source[start : start + rng.choice([1, 2, 3, 20])]
        else:
            tokens[at : at + 1] = [rng.choice(HOSTILE)]
    return "".join(tokens)


def try_one(seed):
    try:
        module = comp.parse(mutated(seed))
    except comp.Error as error:
        assert "error: " in str(error)
        return False
    text = str(module)
    assert str(comp.parse(text)) == text
    return True


def test_mutated_text_parses_or_is_refused():
    assert {try_one(seed) for seed in range(1500)} == {True, False}


if __name__ == "__main__":
    seen, accepted = set(), 0
    for seed in range(int(sys.argv[1])):
        try:
            accepted += try_one(seed)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-2:]
            place = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
            key = re.sub(r"%\w+|\d+", "", error.message)[:50] if isinstance(error, comp.Error) else place
            if key not in seen:
                seen.add(key)
                print(f"seed {seed}: {place}: {type(error).__name__} {str(error)[:300]}", flush=True)
    print(f"{accepted} accepted, {len(seen)} kinds of failure")
    sys.exit(bool(seen))
