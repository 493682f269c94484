"""What is given as an image is sent, or refused with the fix."""

import base64

import pandas as pd
import pytest

from harness.errors import InputError
from harness.inputs.images import images_of
from harness.inputs.items import read_items
from harness.inputs.rubric import Rubric
from harness.validation.labelled_set import LabelledItem, as_rows

PNG = b"\x89PNG\r\n\x1a\n\xff\xfe"
BASE64 = base64.b64encode(PNG).decode()
URL = f"data:image/png;base64,{BASE64}"
ROW = {"question": "What is it?", "answer": "A lamp."}
PARTS = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": URL}}]


def urls(source, mapping=None):
    (item,) = read_items(source, mapping)
    assert BASE64 not in item.values["question"]
    return [image.url for image in images_of(item.values)]


@pytest.mark.parametrize(
    ("cells", "mapping"),
    [
        ({"image": BASE64}, None),
        ({"pic": BASE64}, {"images": "pic"}),
        ({"image": PNG}, None),
        ({"image": {"bytes": PNG, "path": "lamp.png"}}, None),
        ({"Image URL": URL}, None),
        ({"image": URL, "image_url": URL, "image_path": "n/a"}, None),
        ({"image": "a lamp", "image_url": URL}, {"image": ""}),
        ({"question": PARTS[1:]}, None),
    ],
)
def test_an_image_is_sent_however_it_is_given(tmp_path, cells, mapping):
    pd.DataFrame([ROW | cells]).to_parquet(tmp_path / "items.parquet")
    assert urls(tmp_path / "items.parquet", mapping) == urls([ROW | cells], mapping) == [URL]


def test_every_image_column_is_read():
    address = "https://images.invalid/a"
    assert urls([ROW | {"question": PARTS, "image": BASE64, "image_url": address}]) == [
        URL,
        address,
        URL,
    ]


@pytest.mark.parametrize("cell", ["gs://b/1", "a.tiff", "a lamp", b"II*\x00\xff", {"id": 3}, 7])
def test_anything_else_is_refused_with_the_fix(cell):
    with pytest.raises(InputError, match="--map image="):
        urls([ROW | {"image": cell, "image_url": URL}])


def test_a_stored_labelled_set_with_no_image_in_that_column_can_be_graded_again():
    item = LabelledItem(content="0" * 32, weight=1, labels={}, values=ROW | {"image": "python:3"})
    rubric = Rubric(name="r", version="1", questions=[{"id": "right", "text": "Is it right?"}])
    assert urls(as_rows([item], rubric)) == []
