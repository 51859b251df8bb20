"""Entry points are found as `importlib.metadata` finds them."""

import importlib.metadata
import sys
import zipfile

from comp.registry.distributions import entry_points

FILES = {
    "first/My.Tool-2.dist-info/entry_points.txt": "[other]\nx = y\n\n[comp]\r\n# a = b\r\ntool=tool.plugin\r\n",
    "first/My.Tool-2.dist-info/METADATA": "Name: My.Tool\nVersion: 2\n\nVersion: 9",
    "first/plain-1.dist-info/METADATA": "Name: plain\nVersion: 1\n",
    "second/my_tool-1.dist-info/entry_points.txt": "[comp]\nshadowed = old\n",
    "second/my_tool-1.dist-info/METADATA": "Name: my-tool\nVersion: 1\n",
    "second/draft.egg-info/entry_points.txt": "[comp]\n  my draft = draft.all:hooks.cpu [fast]\n[comp.more]\nz = z\n",
    "second/draft.egg-info/PKG-INFO": "Name: draft\nVersion: 0.1\n",
    "old-4-py3.egg/EGG-INFO/entry_points.txt": "[comp]\nold = old\n",
    "old-4-py3.egg/EGG-INFO/PKG-INFO": "Name: old\nVersion: 4\n",
    "second/single.egg-info": "Name: single\n",
}


def test_folders_archives_and_duplicates(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("zipped-3.dist-info/entry_points.txt", "[comp]\nzipped = zipped\n")
        archive.writestr("zipped-3.dist-info/METADATA", "Name: zipped\nVersion: 3\n")
        archive.writestr("bare-1.dist-info/METADATA", "Name: bare\nVersion: 1\n")
    places = "first", "absent", "second", "app.zip", "old-4-py3.egg", "second/single.egg-info"
    monkeypatch.setattr(sys, "path", [str(tmp_path / place) for place in places])
    found = {point.name: (point.target, point.header.split()[-1]) for point in entry_points("comp")}
    assert found == {
        "tool": ("tool.plugin", "2"),
        "my draft": ("draft.all:hooks.cpu", "0.1"),
        "zipped": ("zipped", "3"),
        "old": ("old", "4"),
    }
    assert found.keys() == importlib.metadata.entry_points(group="comp").names
