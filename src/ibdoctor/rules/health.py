"""What modules and switches report of their own condition."""

from ibdoctor.fabric.model import Node, Port
from ibdoctor.parsers.records import CableRecord, Reading
from ibdoctor.rules.case import Case
from ibdoctor.rules.repairs import RESEAT
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Severity, Skipped, identity, worst
from ibdoctor.words import listing

_Problem = tuple[Severity, str, str]  # how bad, what, and the step that fixes it

_AIRFLOW = "Check the airflow: fans, blanking panels and the inlet temperature"


def _too_hot(reading: Reading, default: float, what: str) -> list[_Problem]:
    if reading.high and reading.value >= reading.high:
        return [
            (
                "critical",
                f"{what} is at {reading.value:g} °C, past its own limit of {reading.high:g}",
                _AIRFLOW,
            )
        ]
    return (
        [("warning", f"{what} is at {reading.value:g} °C, over {default:g}", _AIRFLOW)]
        if reading.value > default
        else []
    )


def judge_cables(case: Case) -> Judged | Skipped:
    modules = [(port, port.module) for port in case.fabric.ports if port.module and not port.module_is_stale]
    if not modules:
        return Skipped("no current cable data: run ibdiagnet --get_phy_info --get_cable_info, or mlxlink -m")
    faults = []
    for port, (module, where) in modules:
        if problems := _module_problems(port, module, case.config.temperatures.cable):
            faults.append(
                Fault(
                    worst(*(severity for severity, _, _ in problems)),
                    f"{port}: {problems[0][1]}",
                    [port, *([port.peer] if port.peer else [])],
                    listing(text for _, text, _ in problems),
                    "readings within the module's limits",
                    [where],
                    [
                        *dict.fromkeys(step for _, _, step in problems),
                        "If that does not help, replace the cable or transceiver",
                    ],
                    key=identity(port),
                    on_cable=True,
                )
            )
    return Judged(faults, len(modules), max(len(modules), 2 * len(case.fabric.links)))


def _module_problems(port: Port, module: CableRecord, hottest: float) -> list[_Problem]:
    problems = _too_hot(module.temperature, hottest, "the module") if module.temperature else []
    if module.diagnosis:
        problems.append(("warning", f'mlxlink says "{module.diagnosis}"', RESEAT))
    if module.copper or not port.is_up:  # copper has no optics, and an unused module sees no light
        return problems
    clean = "Clean the optical ends and check the fibre for tight bends"
    for side in ("RX", "TX"):
        lanes = [reading for reading in module.power if reading.what.startswith(side)]
        bad = [
            r
            for r in lanes
            if (r.low is not None and r.value < r.low) or (r.high is not None and r.value > r.high)
        ]
        # A link that uses two of a module's four lanes leaves the others dark.
        if bad and len(lanes) - len(bad) < (port.rate.lanes if port.rate else 4):
            reading = bad[0]
            problems.append(
                ("warning", f"{reading.what} is {reading.value:g} dBm, outside the module's limits", clean)
            )
    if module.alarms:
        problems.append(("warning", f"the module reports {listing(module.alarms)}", clean))
    return problems


def judge_switches(case: Case) -> Judged | Skipped:
    switches = [switch for switch in case.fabric.switches if switch.sensors]
    if not switches:
        return Skipped("no sensor data: run ibdiagnet --get_phy_info")
    faults = []
    for switch in switches:
        if problems := _switch_problems(switch, case.config.temperatures.switch):
            faults.append(
                Fault(
                    worst(*(severity for severity, _, _ in problems)),
                    f"{switch}: {listing((text for _, text, _ in problems), 2)}",
                    [switch],
                    listing((text for _, text, _ in problems), 10),
                    "every sensor within its limits",
                    [where for _, where in switch.sensors],
                    list(dict.fromkeys(step for _, _, step in problems)),
                    crowd=Crowd(problems[0][2], "switches have the same kind of hardware problem"),
                )
            )
    only_heat = all(sensor.part == "temperature" for switch in switches for sensor, _ in switch.sensors)
    note = "temperature only: fans and power supplies need ibdiagnet --get_phy_info" if only_heat else None
    return Judged(faults, len(switches), len(case.fabric.switches), note)


def _switch_problems(switch: Node, hottest: float) -> list[_Problem]:
    limits = {sensor.name: sensor.reading for sensor, _ in switch.sensors if sensor.part == "fan limits"}
    problems: list[_Problem] = []
    for sensor, _ in switch.sensors:
        reading = sensor.reading
        if sensor.problem:
            step = "Check the power supply's cord and feed, then replace it"
            problems.append(("warning", f"{sensor.part} {sensor.name} {sensor.problem}", step))
        elif reading and sensor.part == "temperature":
            problems += _too_hot(reading, hottest, f"the {sensor.name} sensor")
        elif reading and sensor.part == "fan":
            limit = limits.get(sensor.name) or limits.get("") or Reading("speed", 0, "rpm")
            if not (limit.low or 1) <= reading.value <= (limit.high or reading.value):
                problems.append(
                    (
                        "warning",
                        f"fan {sensor.name} turns at {reading.value:,.0f} rpm",
                        "Replace the fan unit",
                    )
                )
    return list(dict.fromkeys(problems))


CABLES = Rule(
    "cable-health",
    "Link quality",
    "A cable's module is too hot, or its light is out of range",
    "Optical modules report their temperature and power. Impossible readings are unknown, and copper has no "
    "optics.",
    "ibdiagnet2.cables, CABLE_INFO in db_csv, or mlxlink -m.",
    "A warning over `temperatures.cable` (70 °C), critical at the module's own limit. Power is judged by "
    "the module's own limits, on links that are up. mlxlink's own diagnosis of a bad module or signal is a "
    "warning.",
    "Check the airflow, clean the ends, then replace the cable or transceiver.",
    judge_cables,
)
SWITCHES = Rule(
    "switch-health",
    "Switch",
    "A switch is too hot, or has a bad fan or power supply",
    "A switch that overheats or loses its last power supply takes all its links down.",
    "ibdiagnet2.db_csv; fans and power supplies need --get_phy_info.",
    "A warning over `temperatures.switch` (95 °C), for a stopped fan or one outside the switch's own "
    "limits, and for a missing, dead or alerting power supply.",
    "Check the airflow and the power feed, then replace the part.",
    judge_switches,
)
