import gzip
import pickle

import pytest

import comp

TEXT = '// größe\nmodule @m attributes {x.name = "名前"} {\n  module {}\n}\n'


@pytest.mark.parametrize(
    "saved",
    [TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode(), TEXT.replace("  ", "\t").rstrip(), "\ufeff" + TEXT],
)
def test_text_as_people_save_it(saved):
    assert str(comp.parse(saved)) == str(comp.parse(TEXT))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (b"HloModule jit_f, entry_computation_layout={()->f32[]}", "HLO text"),
        (b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\xff", "ONNX model"),
        (b"\x93NUMPY\x01\x00", "NumPy array"),
        (pickle.dumps({}), "pickle"),
        (gzip.compress(TEXT.encode()), "gzip"),
        (TEXT.encode("utf-16"), "UTF-16"),
        ("module {}\n// größe".encode("latin-1"), "not UTF-8 text: line 2"),
    ],
)
def test_a_wrong_kind_of_file_is_named(tmp_path, content, cause):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(comp.Error, match=f"model .*{cause}"):
        comp.parse(tmp_path / "model")


def test_sources_that_cannot_be_read(tmp_path):
    for source, cause in [(tmp_path, "directory"), (tmp_path / "no", "No such"), ("a.mlir", "Path"), (3, "got int")]:
        with pytest.raises(comp.Error, match=cause):
            comp.parse(source)
