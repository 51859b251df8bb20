"""A model that compiles when it can: at once, or else for the inputs that it is given."""

from __future__ import annotations

import json
import threading
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp import compile, parse
from comp.errors import Error, unknown
from comp.ir import DictAttr, symbols
from comp.program import as_tuple
from comp_onnx.errors import ValuesNeeded
from comp_onnx.keys import DEFAULT, DESCRIPTION, LENGTHS

_MAX_BOUND_ELEMENTS = 64  # A larger input is data, and would cost a compile for every call.
_MAX_VARIANTS = 64


class Model:
    """`description` has the inputs, defaults, outputs and metadata. `options` are those of `comp.compile`.

    Most models compile once. Where an input decides a rank or an axis, each of its values gets a program of its own,
    and so does each set of shapes if that is not enough.
    """

    def __init__(self, source: Path | bytes, **options: Any) -> None:
        self._source, self._options = source, options
        self._bound: set[str] = set()
        self._fixes_shapes = False
        self._variants: dict[Hashable, Any] = {}
        self._lock = threading.Lock()
        try:
            main = self._variants[self._key({}, ())] = compile(source, **options)["main"]
            notes = main.reflection  # type: ignore[attr-defined]
        except ValuesNeeded as need:
            from comp_std.interface import Interface  # A model from the cache needs no dialect.

            self._bound, self._fixes_shapes = set(need.names), not need.names
            notes = Interface.of(symbols(parse(source))["main"]).notes
        if DESCRIPTION not in notes:
            raise Error(f"{source if isinstance(source, Path) else 'this'} is not an ONNX model")
        self.description: dict[str, Any] = json.loads(notes[DESCRIPTION])
        self.inputs, self.defaults, self.outputs = (
            [each["name"] for each in self.description[group]] for group in ("inputs", "defaults", "outputs")
        )

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """Every output: an array, or a list of them for a sequence."""
        for name in feed.keys() - {*self.inputs, *self.defaults}:
            raise unknown("input", str(name), [*self.inputs, *self.defaults])
        if missing := [name for name in self.inputs if name not in feed]:
            raise Error(f"the model needs the input{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}")
        overridden = tuple(name for name in self.defaults if name in feed)
        main = self._variants.get(self._key(feed, overridden)) or self._variant(feed, overridden)
        results = iter(as_tuple(main(*[feed[parameter.name] for parameter in main.parameters])))
        lengths = json.loads(main.reflection[LENGTHS])
        return [next(results) if count is None else [next(results) for _ in range(count)] for count in lengths]

    def _params(self, feed: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        arrays = {name: np.asarray(feed[name]) for name in sorted(self._bound) if name in feed}
        return {name: array for name, array in arrays.items() if array.size <= _MAX_BOUND_ELEMENTS}

    def _key(self, feed: Mapping[str, Any], overridden: tuple[str, ...]) -> Hashable:
        values = tuple((name, x.dtype, x.shape, x.tobytes()) for name, x in self._params(feed).items())
        return overridden, values, self._fixes_shapes and tuple(np.shape(feed[name]) for name in sorted(feed))

    def _variant(self, feed: Mapping[str, Any], overridden: tuple[str, ...]) -> Any:
        with self._lock:
            while (key := self._key(feed, overridden)) not in self._variants:
                try:
                    self._variants[key] = self._compile(feed, overridden)
                except ValuesNeeded as need:
                    if self._bound.issuperset(need.names):
                        if self._fixes_shapes:
                            raise Error(need.message, need.loc) from None
                        self._fixes_shapes = True
                    self._bound |= set(need.names)
            if len(self._variants) > _MAX_VARIANTS:
                del self._variants[next(iter(self._variants))]
            return self._variants[key]

    def _compile(self, feed: Mapping[str, Any], overridden: tuple[str, ...]) -> Any:
        from comp_std.func import ARGUMENT_NAME

        source: Any = self._source
        params, names = self._params(feed), self.inputs
        if overridden:
            source = parse(source)
            main: Any = symbols(source)["main"]
            main.arg_attrs = tuple(
                DictAttr({k: v for k, v in attrs.items() if k != DEFAULT}) if attrs[ARGUMENT_NAME] in feed else attrs
                for attrs in main.arg_attrs
            )
            names = [attrs[ARGUMENT_NAME] for attrs in main.arg_attrs if DEFAULT not in attrs]
        shapes = [np.shape(feed[name]) for name in names if name not in params] if self._fixes_shapes else None
        return compile(source, **{**self._options, "params": params or None, "shapes": shapes})["main"]
