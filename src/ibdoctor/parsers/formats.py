"""The formats, each with the pattern of a line that can begin it."""

import re
from collections.abc import Callable

from ibdoctor.parsers import (
    drivers,
    iblinkinfo,
    ibnetdiscover,
    ibnetdiscover_ports,
    ibqueryerrors,
    ibstat,
    ibstatus,
    ibv_devinfo,
    json_documents,
    lspci,
    metrics,
    mlxlink,
    opensm,
    perfquery,
    saquery,
    sminfo,
    sysfs,
    vendstat,
)
from ibdoctor.parsers.ibdiagnet import cables, db_csv, log, net_dump, net_dump_ext
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump

_MODULES = {
    "iblinkinfo": iblinkinfo,
    "ibnetdiscover": ibnetdiscover,
    "ibnetdiscover-p": ibnetdiscover_ports,
    "ibstat": ibstat,
    "ibqueryerrors": ibqueryerrors,
    "perfquery": perfquery,
    "sminfo": sminfo,
    "saquery": saquery,
    "vendstat": vendstat,
    "opensm.log": opensm,
    "ibdiagnet2.db_csv": db_csv,
    "ibdiagnet2.net_dump": net_dump,
    "ibdiagnet2.net_dump_ext": net_dump_ext,
    "ibdiagnet2.cables": cables,
    "ibdiagnet2.log": log,
    "mlxlink": mlxlink,
    "ibstatus": ibstatus,
    "ibv_devinfo": ibv_devinfo,
    "sysfs": sysfs,
    "lspci": lspci,
    "ofed_info": drivers,
    "prometheus": metrics,
    "json": json_documents,
}
PARSERS: dict[str, Callable[[Lines, Dump], None]] = {name: module.parse for name, module in _MODULES.items()}
READABLE = ", ".join(name for name in _MODULES if name != "json")

_NAMES = list(_MODULES)
_ANY = re.compile("|".join(f"(?P<f{i}>{module.SIGNATURE})" for i, module in enumerate(_MODULES.values())))


def recognise(line: str) -> str | None:
    found = _ANY.match(line)
    return _NAMES[int(found.lastgroup[1:])] if found and found.lastgroup else None
