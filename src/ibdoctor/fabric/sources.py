"""Which dumps belong together: applies each capture's manifest, and sets aside what is too old."""

import posixpath
import shlex
from collections import defaultdict
from datetime import datetime, timezone
from typing import Any

from ibdoctor.collect.capture import FORMAT_VERSION
from ibdoctor.errors import IbdoctorError
from ibdoctor.fabric.fabric import Fabric
from ibdoctor.parsers import values
from ibdoctor.parsers.records import Dump
from ibdoctor.words import duration

FAR_APART = 24 * 3600
_SAME_IBDIAGNET_RUN = 60


def epoch(time: datetime) -> float:
    """A time without a zone is taken as UTC, never as the analysing machine's own."""
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()


def settle(dumps: list[Dump], files: set[str], fabric: Fabric) -> set[str]:
    """Returns the files that a manifest accounts for."""
    listed: set[str] = set()
    for dump in dumps:
        if dump.manifest is not None:
            try:
                listed |= _apply_manifest(dump.manifest, dump.file, dumps, files, fabric)
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                dump.damaged(f"is damaged: {type(error).__name__} {error}")
    _mark_leftovers(dumps, fabric)
    _mark_far_apart(dumps, fabric)
    # The latest time that has a zone, if any has: it tells what the clock of opensm.log read.
    times = [dump.time for dump in dumps if dump.time and not dump.stale]
    fabric.time = fabric.time or max(
        times, key=lambda time: (time.tzinfo is not None, epoch(time)), default=None
    )
    fabric.problems += [
        f"{dump.file} {problem}" for dump in dumps if not dump.stale for problem in dump.problems
    ]
    return listed


def _apply_manifest(
    manifest: dict[str, Any], file: str, dumps: list[Dump], files: set[str], fabric: Fabric
) -> set[str]:
    if manifest["version"] > FORMAT_VERSION:
        raise IbdoctorError(f"{file} was written by a newer ibdoctor (format {manifest['version']}): upgrade")
    folder = posixpath.dirname(file)
    by_file = defaultdict(list)
    listed: set[str] = set()
    for dump in dumps:
        by_file[dump.file].append(dump)
    for command in manifest["commands"]:
        names = [posixpath.join(folder, name) for name in command["files"]]
        if command["needed"] and not command["problem"] and names and not by_file[names[0]]:
            lack = "holds nothing that ibdoctor can read" if names[0] in files else "is missing"
            fabric.problems.append(f"{names[0]} {lack}, though the manifest lists it")
        for name in names:
            # Thousands of commands can share one file, and the first speaks for them all.
            for dump in by_file[name] if name not in listed else ():
                _apply_command(command, str(manifest["host"]), dump, fabric)
            listed.add(name)
    ended = values.timestamp(manifest.get("end") or manifest["start"])
    fabric.time = max(filter(None, [fabric.time, ended]), key=epoch, default=None)
    fabric.problems += map(str, manifest["problems"])
    fabric.notes += map(str, manifest["notes"])
    fabric.absent |= {str(kind): str(reason) for kind, reason in manifest["absent"].items()}
    if not manifest.get("end"):
        fabric.problems.append("the scan did not finish")
    return listed


def _apply_command(command: dict[str, Any], host: str, dump: Dump, fabric: Fabric) -> None:
    start, end = values.timestamp(command["start"]), values.timestamp(command["end"])
    if start and end and (not dump.time or not dump.time.tzinfo) and not dump.from_ibdiagnet:
        dump.time = start + (end - start) / 2
    dump.command = dump.command or shlex.join(command["arguments"])
    if dump.format == "ibstat":
        dump.hosts = (host,)
    if command["problem"] or (not command["needed"] and command["exit_status"] != 0):
        # The manifest names the failure if it matters, and half of an optional tool's output is not judged.
        dump.stale = bool(not command["needed"] and dump.from_ibdiagnet)
        dump.problems.clear()


def _mark_leftovers(dumps: list[Dump], fabric: Fabric) -> None:
    """ibdiagnet overwrites only the files that a run produces, so older ones stay beside them."""
    runs = defaultdict(list)
    for dump in dumps:
        if dump.from_ibdiagnet and dump.time and not dump.stale:
            runs[posixpath.dirname(dump.file)].append((epoch(dump.time), dump))
    for run in runs.values():
        latest = max(time for time, _ in run)
        for time, dump in run:
            if latest - time > _SAME_IBDIAGNET_RUN:
                dump.stale = True
                age = duration(latest - time)
                fabric.notes.append(
                    f"{dump.file} is stale: left from a run {age} earlier, so it was not judged"
                )


def _mark_far_apart(dumps: list[Dump], fabric: Fabric) -> None:
    dated = [(epoch(dump.time), dump) for dump in dumps if dump.time and not dump.stale]
    latest, newest = max(dated, key=lambda pair: pair[0], default=(0.0, None))
    old = [(time, dump) for time, dump in dated if latest - time > FAR_APART]
    current = {node.at.node_guid for time, dump in dated if latest - time <= FAR_APART for node in dump.nodes}
    stale = []
    for time, dump in old:
        if newest and dump.nodes and current and current.isdisjoint(node.at.node_guid for node in dump.nodes):
            fabric.notes.append(
                f"{dump.file} is of another fabric than {newest.file}, {duration(latest - time)} earlier"
            )
        else:
            dump.stale = True
            stale.append((time, dump))
    if stale and newest:
        time, dump = stale[0]
        others = f" (and {len(stale) - 1} more)" if len(stale) > 1 else ""
        fabric.problems.append(
            f"{dump.file}{others} is {duration(latest - time)} older than {newest.file} and was set aside; "
            "to compare the two, give the older one as --baseline"
        )
