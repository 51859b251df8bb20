"""Finds the custom form of an op: its own methods, its `syntax`, or that of a function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from comp.ir import Module, Op
from comp.text.functions import parse_function, print_function
from comp.text.syntax import Syntax

if TYPE_CHECKING:
    from comp.text.parser import Parser
    from comp.text.printer import Printer

_MODULE_SYNTAX = "{{symbol($sym_name)}} $attributes $body"


class Form(NamedTuple):
    parse: Callable[[Parser], Op]
    print: Callable[[Any, Printer], str | None]


_forms: dict[type, Form | None] = {}


def custom_form(cls: type[Op]) -> Form | None:
    if cls not in _forms:
        _forms[cls] = _find_form(cls)
    return _forms[cls]


def _find_form(cls: Any) -> Form | None:
    """A class with only one of `parse` and `print` takes the other from its `syntax`, or prints in generic form."""
    form = None
    if spelt := _MODULE_SYNTAX if cls is Module else cls.syntax:
        syntax = Syntax(cls, spelt)
        form = Form(syntax.parse, syntax.print)
    elif "function" in cls.traits and "function_type" in cls.schema.attrs:
        form = Form(partial(parse_function, cls), print_function)
    if form is None and not hasattr(cls, "parse"):
        return None
    form = form or Form(cls.parse, lambda op, p: None)
    return Form(getattr(cls, "parse", form.parse), getattr(cls, "print", form.print))
