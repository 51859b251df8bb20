from importlib import import_module

import pytest

from comp.moved import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_a_released_import_path_gives_the_module_itself(old):
    assert import_module(old) is import_module(MOVED[old])
    assert import_module(old).__spec__.name == MOVED[old]


def test_the_released_forms_of_import():
    from comp.inputs import describe
    from comp.names import unknown

    from comp import cache

    assert cache.__name__ == "comp.driver.cache"
    assert describe((2,), "f4") == "2xf32"
    assert unknown("pass", "cze", ["cse"]).hint == "did you mean 'cse'?"


def test_channels_are_found_where_they_were():
    from comp.hooks import ChannelSpec
    from comp.registry import Registry

    registry = Registry.load(["hal"])
    assert isinstance(registry.channel("threads"), ChannelSpec)
    assert list(registry.channels) == ["threads"]
