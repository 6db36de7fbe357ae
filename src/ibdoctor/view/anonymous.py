"""What `ibdoctor anonymize` says."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ibdoctor.domain.message import Text


class Anonymised(NamedTuple):
    folder: str
    files: int
    files_left_out: Sequence[str]
    lines_left_out: Mapping[str, int]  # by the original's name
    key: str
    is_new_key: bool
    name_map: str | None
    findings: int
    differences: Sequence[Text]  # between the original's findings and the copy's
