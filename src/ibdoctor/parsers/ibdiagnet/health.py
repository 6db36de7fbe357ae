"""The sections of db_csv about BER, cables, temperature, fans and power."""

import re
from collections.abc import Callable

from ibdoctor.parsers import modules, values
from ibdoctor.parsers.ibdiagnet.table import Table
from ibdoctor.parsers.records import Address, BerRecord, CableRecord, Dump, Reading, SensorRecord


def _ber(table: Table, dump: Dump) -> None:
    """PHY_DB16 has no column names; fields 12 to 17 are three pairs of coefficient and magnitude."""
    for row in table.select("nodeguid", "portnum", *(f"field{number}" for number in range(12, 18))):
        pairs = [(values.integer(row[i]), values.integer(row[i + 1])) for i in (2, 4, 6)]
        raw, effective, symbol = (values.ber(f"{c}e-{m}") if c is not None and m else None for c, m in pairs)
        at = Address(values.port_number(row[1]), values.guid(row[0]))
        dump.ber.append(BerRecord(at, table.line, raw, effective, symbol))


def _cables(table: Table, dump: Dump) -> None:
    power = [name for name in table.columns if re.fullmatch(r"[rt]x\dpower", name)]
    flags = [name for name in table.columns if re.fullmatch(r"(?:high|low)\w+alarm", name)]
    for row in table.records():
        cable = CableRecord(
            Address(values.port_number(row.get("portnum")), values.guid(row.get("nodeguid"))),
            table.line,
            values.given(row.get("vendor")),
            values.given(row.get("pn")),
            values.given(row.get("sn")),
            modules.length(row.get("lengthdesc") or row.get("lengthcopperoractive")),
            modules.is_copper(row.get("typedesc") or row.get("type")),
            modules.temperature(row.get("temperature"), row.get("alarmtemperaturehighthresh")),
        )
        for name in power:
            side = name[:2]
            limits = row.get(f"{side}powerlowthresh"), row.get(f"{side}powerhighthresh")
            cable.power += modules.power(side, name[2], row[name], *limits)
        cable.alarms = [name for name in flags if values.integer(row[name])]
        dump.cables.append(cable)


def _add(dump: Dump, table: Table, row: dict[str, str], part: str, name: str) -> SensorRecord:
    dump.sensors.append(SensorRecord(values.guid(row.get("nodeguid")) or 0, table.line, part, name))
    return dump.sensors[-1]


def _temperatures(table: Table, dump: Dump) -> None:
    for row in table.records():
        degrees = row.get("currenttemperature") or row.get("temperature")
        if reading := modules.temperature(degrees, row.get("highthreshold")):
            name = (
                "chip" if row.get("sensorindex", "0") == "0" else row.get("sensorname") or row["sensorindex"]
            )
            _add(dump, table, row, "temperature", name).reading = reading


def _fans(table: Table, dump: Dump) -> None:
    for row in table.records():
        if (speed := values.integer(row.get("fanspeed"))) is not None and speed < 0xFFFF:
            _add(dump, table, row, "fan", row.get("sensorindex", "")).reading = Reading("speed", speed, "rpm")


def _fan_limits(table: Table, dump: Dump) -> None:
    for row in table.records():
        low, high = values.integer(row.get("minspeed")), values.integer(row.get("maxspeed"))
        _add(dump, table, row, "fan limits", row.get("sensorindex", "")).reading = Reading(
            "speed", 0, "rpm", low, high
        )


def _power_supplies(table: Table, dump: Dump) -> None:
    for row in table.records():
        supply = _add(dump, table, row, "power supply", row.get("psuindex", ""))
        present, output, alert = (
            row.get(name, "").lower() for name in ("ispresent", "dcstate", "alertstate")
        )
        if values.given(present) and present not in ("yes", "1"):
            supply.problem = "is missing"
        elif output == "error":
            supply.problem = "gives no power"
        elif alert == "yes":
            supply.problem = "raises an alert"


READERS: dict[str, Callable[[Table, Dump], None]] = {
    "PHY_DB16": _ber,
    "CABLE_INFO": _cables,
    "TEMP_SENSING": _temperatures,
    "TEMPERATURE_SENSORS": _temperatures,
    "FANS_SPEED": _fans,
    "FANS_THRESHOLDS": _fan_limits,
    "POWER_SUPPLIES": _power_supplies,
}
