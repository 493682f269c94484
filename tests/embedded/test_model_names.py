"""What works without the `local` extra."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import embedded
from harness.errors import JudgeError


def test_identity_follows_the_content_not_the_path():
    Path("one.gguf").write_bytes(b"GGUF" + bytes(100_000))
    Path("two.gguf").write_bytes(b"GGUF" + bytes(100_000))
    assert embedded.identity("one.gguf") == embedded.identity("two.gguf")
    Path("two.gguf").write_bytes(b"GGUF" + bytes(99_999) + b"\1")
    assert embedded.identity("one.gguf") != embedded.identity("two.gguf")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("granite", "no embedded model called 'granite'"),
        ("absent.gguf", "Check the path"),
        ("page.gguf", "not a GGUF model"),
    ],
)
def test_a_name_that_is_no_model(name, message):
    Path("page.gguf").write_text("<html>")
    with pytest.raises(JudgeError, match=message):
        embedded.load(name)


def test_missing_extra_names_the_fix(monkeypatch):
    embedded.unload()
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(JudgeError, match=r'pip install "\.\[local\]"'):
        embedded.load(embedded.DEFAULT_MODEL)


def test_default_identity_needs_no_heavy_import():
    code = (
        "import sys; from harness import embedded; embedded.identity(embedded.DEFAULT_MODEL);"
        "print({'gguf', 'huggingface_hub', 'litellm', 'numpy', 'xllamacpp'} & set(sys.modules))"
    )
    root = Path(embedded.__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"set()"
