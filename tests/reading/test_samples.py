import json

import pytest

from ibdoctor.parsers.registry import all_formats
from tests.reading.samples import SAMPLES, records


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_sample_gives_its_records(sample):
    expected = json.loads(sample.with_suffix(".json").read_text())
    assert json.loads(records(sample)) == expected and expected[0]["format"] == sample.parent.name


def test_every_format_has_a_sample():
    assert {sample.parent.name for sample in SAMPLES} == {format.name for format in all_formats()}
