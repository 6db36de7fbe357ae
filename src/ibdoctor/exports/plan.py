"""The cables, as a plan that `--plan` reads."""

from collections.abc import Sequence

from ibdoctor.analysis.case import Case
from ibdoctor.domain.names import guid_text, natural
from ibdoctor.model.devices import Port


def plan_rows(cases: Sequence[Case]) -> list[list[object]]:
    def end(port: Port) -> list[object]:
        guid = port.node.any_guid
        return [port.node.name, port.number, port.label, guid and guid_text(guid)]

    cables = [port for case in cases for port, _ in case.fabric.links if not port.on_backplane]
    cables.sort(key=lambda port: (natural(port.node.title), port.number))
    header: list[object] = [
        f"{side}{part}" for side in ("From", "To") for part in ("", " port", " label", " GUID")
    ]
    return [header, *([cell for own in port.ends for cell in end(own)] for port in cables)]
