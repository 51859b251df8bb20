import json
import os

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import comp
from comp.files.weights import digest_of, read_params


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, header, data):
    text = json.dumps(header).encode()
    with open(name, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text + data)


def index(name, **files):
    with open(name, "w", encoding="utf-8-sig") as file:
        json.dump({"metadata": {}, "weight_map": files}, file)


def test_what_the_library_writes_is_read():
    arrays = {"w": np.arange(6, dtype="f4").reshape(2, 3), "h": np.ones(3, ml_dtypes.bfloat16), "s": np.array(7)}
    arrays["empty"] = np.ones((0, 2), "i2")
    save_file(arrays, "w.safetensors", metadata={"format": "pt"})
    read = read_params("w.safetensors")
    assert read.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
    assert not read["w"].flags.writeable


def test_a_type_matters_only_when_its_tensor_is_used():
    types = ["F8_E4M3FNUZ", "F8_E5M2FNUZ", "F3"]
    write("w", {t: {"dtype": t, "shape": [1], "data_offsets": [i, i + 1]} for i, t in enumerate(types)}, b"\x48\xc4\0")
    read = read_params("w")
    assert (read[types[0]], read[types[1]], read[types[1]].dtype) == (2, -2, ml_dtypes.float8_e5m2fnuz)
    assert "F3" in read
    with pytest.raises(comp.Error, match="has the type F3"):
        read["F3"]


def test_shards_by_list_and_by_index():
    os.mkdir("model")
    save_file({"a": np.int8([1]), "both": np.int8([3])}, "model/1")
    save_file({"b": np.int8([2]), "both": np.int8([4])}, "model/2")
    index("model/index.json", a="1", b="2", both="2")
    assert dict(read_params("model/index.json")) == {"a": 1, "b": 2, "both": 4}
    assert dict(read_params(["model/index.json", "model/2"])) == {"a": 1, "b": 2, "both": 4}
    listed = read_params(["model/1", "model/2"])
    assert (listed["a"], listed["b"]) == (1, 2)
    with pytest.raises(comp.Error, match="'both' is in both model/1 and model/2"):
        listed["both"]
    index("model/other.json", a="1", b="2", both="1")
    assert digest_of(read_params("model/other.json")) != digest_of(read_params("model/index.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"hidden_size": 8}', "no 'weight_map'"),
        ('{"weight_map": {"a": "gone"}}', "cannot read gone"),
        ('{"weight_map": {"b": "1"}}', "lists 'b' in 1, which lacks it"),
    ],
)
def test_a_bad_index(tmp_path, text, message):
    save_file({"a": np.int8([1])}, "1")
    (tmp_path / "index.json").write_text(text)
    with pytest.raises(comp.Error, match=message):
        read_params("index.json")


def test_a_damaged_file_is_refused_or_read_whole(tmp_path):
    save_file({"a": np.float32([1, 2]), "b": np.int8([3])}, "w")
    good = (tmp_path / "w").read_bytes()
    for size in range(len(good)):
        (tmp_path / "w").write_bytes(good[:size])
        with pytest.raises(comp.Error, match="not a valid safetensors file"):
            read_params("w")
    for old, new in [
        (b"[2]", b"[3]"),
        (b"[2]", b"2.0"),
        (b"[0,8]", b"[1,9]"),
        (b"[0,8]", b"[8,0]"),
        (b"shape", b"sh4pe"),
    ]:
        (tmp_path / "w").write_bytes(good.replace(old, new))
        with pytest.raises(comp.Error, match="not a valid safetensors file"):
            dict(read_params("w"))


def test_a_file_that_changes_during_a_compile_is_noticed():
    save_file({"a": np.int8([1])}, "w")
    os.utime("w", (0, 0))
    read = read_params("w")
    save_file({"a": np.int8([2])}, "w")
    with pytest.raises(comp.Error, match="changed while"):
        read["a"]
