"""Firmware and drivers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ibdoctor.config import Firmware
from ibdoctor.fabric.model import Host, Node
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, toml
from ibdoctor.words import count, listing, natural


def _commonest(groups: Mapping[str, Sequence[object]]) -> str:
    return max(groups, key=lambda version: (len(groups[version]), natural(version)))


def _tally(groups: Mapping[str, Sequence[object]]) -> str:
    ordered = sorted(groups, key=lambda version: (-len(groups[version]), natural(version)))
    return listing((f"{len(groups[version]):,} on {version}" for version in ordered), 6)


def _approved(node: Node, entries: tuple[Firmware, ...]) -> tuple[str, ...]:
    fits = [e for e in entries if e.psid in (None, node.psid) and e.device_id in (None, node.device_id)]
    return max(fits, key=lambda entry: entry.psid is not None).versions if fits else ()


def judge_firmware(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    known = [
        node
        for node in fabric.nodes
        if node.firmware and not node.is_virtual and (node.device_id or node.psid)
    ]
    models: dict[tuple[int | None, str | None], dict[str, list[Node]]] = defaultdict(
        lambda: defaultdict(list)
    )
    # A PSID names one board, so it also tells the device id of a card whose source gave none.
    device_ids = {node.psid: node.device_id for node in known if node.psid and node.device_id}
    for node in known:
        models[node.device_id or device_ids.get(node.psid or ""), node.psid][node.firmware or ""].append(node)
    faults, judged = [], 0
    for (device_id, psid), groups in models.items():
        first = next(iter(groups.values()))[0]
        approved = _approved(first, case.config.firmware)
        size = sum(map(len, groups.values()))
        judged += size if approved or size > 1 else 0
        wanted = approved or (_commonest(groups),)
        odd = [node for version, nodes in groups.items() if version not in wanted for node in nodes]
        if not odd:
            continue
        model = first.model.name if first.model else f"device {device_id or 0:#x}"
        model += f" (PSID {psid})" if psid else ""
        newest = max(groups, key=natural)
        setting = {"psid": psid} if psid else {"device_id": device_id}
        faults.append(
            Fault(
                "warning",
                f"{model} firmware differs: {_tally(groups)}"
                if not approved
                else f"{model} firmware is not approved on {len(odd)} of {size}",
                sorted(odd),
                f"{_tally(groups)}; the odd {'one is' if len(odd) == 1 else 'ones are'} "
                f"{listing(sorted(odd))}",
                f"{' or '.join(wanted)}"
                + (", as the config approves" if approved else " on all, or all on another version"),
                [node.firmware_where or node.where for node in odd],
                [
                    *(
                        []
                        if psid
                        else [
                            "Check that these are the same board: their PSIDs were not read (ibv_devinfo "
                            "shows it)"
                        ]
                    ),
                    "Bring them all to one version with mlxfwmanager or "
                    f"flint{'' if approved else f' (the newest here is {newest})'}",
                    "Restart each updated device",
                ],
                key=f"{device_id} {psid}",
                accept=toml("[[firmware]]", **setting, versions=sorted(groups)),
            )
        )
    total = max(len(fabric.switches) + len(fabric.adapters), len(known))
    if not judged:
        read = (
            f"firmware was read from {len(known)} of {count(total, 'device')}, with no two alike"
            if known
            else "no firmware versions"
        )
        return Skipped(f"{read}: run NVIDIA's ibdiagnet, or scan with --hosts", (), len(known), total)
    return Judged(faults, len(known), total)


def judge_drivers(case: Case) -> Judged | Skipped:
    groups: dict[str, list[Host]] = defaultdict(list)
    for host in case.fabric.hosts.values():
        if host.driver:
            groups[host.driver[0]].append(host)
    read, approved = sum(map(len, groups.values())), case.config.drivers.versions
    if read < (1 if approved else 2):
        return Skipped(
            "no drivers to compare: scan with --hosts, or add each host's `ofed_info -s`",
            (),
            read,
            len(case.fabric.hosts),
        )
    wanted = approved or (_commonest(groups),)
    odd = [host for version, hosts in groups.items() if not _is_among(version, wanted) for host in hosts]
    fault = Fault(
        "warning",
        f"{listing(odd, 2)} {'runs' if len(odd) == 1 else 'run'} another driver than {' or '.join(wanted)}",
        odd,
        _tally(groups),
        " or ".join(wanted),
        [host.driver[1] for host in odd if host.driver],
        ["Install the same driver on every host, and reboot those that change"],
        key="drivers",
        accept=toml("[drivers]", versions=sorted(groups)),
    )
    return Judged([fault] if odd else [], read, len(case.fabric.hosts))


def _is_among(version: str, wanted: Sequence[str]) -> bool:
    """The config may leave out the product's name: 5.8-1.0.1.1."""
    return any(version == other or version.endswith(f"-{other}") for other in wanted)


FIRMWARE = Rule(
    "firmware-mismatch",
    "Versions",
    "Devices of one model run different firmware",
    "Mixed firmware causes links that will not train and faults that are hard to reproduce.",
    "ibdiagnet2.db_csv, vendstat, ibstat, ibv_devinfo, sysfs or metrics.",
    "Compared within one device id and PSID, one finding per group, or against `[[firmware]]` in the "
    "config. Devices whose PSID was not read are compared only with each other. Virtual functions are left "
    "out.",
    "Bring the group to one version. That is cheap before hand-over and painful after it.",
    judge_firmware,
)
DRIVERS = Rule(
    "driver-mismatch",
    "Versions",
    "Hosts run different drivers",
    "A host with an odd driver behaves differently from the rest of its job.",
    "`ofed_info -s` from each host, or the in-box module and kernel that `scan --hosts` reads.",
    "Any host that differs from the commonest driver, or from `drivers.versions` in the config.",
    "Install the same driver everywhere.",
    judge_drivers,
    "ibdoctor scan --hosts NODESET",
)
