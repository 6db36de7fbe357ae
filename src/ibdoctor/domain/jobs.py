"""A job, as far as the fabric is concerned."""

from typing import NamedTuple

from ibdoctor.domain.clock import Period


class Job(NamedTuple):
    hosts: tuple[str, ...]
    id: str | None = None
    period: Period | None = None
