"""All that is known of one host, switch or port."""

from collections.abc import Sequence
from typing import NamedTuple

from ibdoctor.domain.message import Text
from ibdoctor.view.report import Entry


class PortFacts(NamedTuple):
    name: Text
    link: Text
    readings: Sequence[Text]


class Section(NamedTuple):
    title: Text
    facts: Sequence[Text]
    ports: Sequence[PortFacts] = ()


class Dossier(NamedTuple):
    name: Text
    hosts: Sequence[Section]
    nodes: Sequence[Section]
    more_nodes: int
    findings: Sequence[Entry]
    problems: Sequence[Text]
    unread: Sequence[Text]
    skipped: Sequence[str]
