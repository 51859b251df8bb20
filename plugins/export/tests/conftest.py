from itertools import count

import pytest

import comp
from comp_export import export
from comp_export.testing import Library

_numbers = count()


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Compiles a source, and gives its program and its library."""

    def exported(source, **options):
        program = comp.compile(source, **options)
        path = tmp_path_factory.mktemp("exported") / f"libmodel{next(_numbers)}.so"
        return program, Library(export(program, path).library, program)

    return exported
