"""Which dumps belong together: applies each capture's manifest, and sets aside what is too old."""

import posixpath
from collections import defaultdict

from ibdoctor.domain.clock import epoch
from ibdoctor.domain.message import Text, msg
from ibdoctor.domain.phrases import duration, listing
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.reading import Material, file_problem
from ibdoctor.parsers.records import Command, HostPortRecord, Links, Manifest

FAR_APART = 24 * 3600
_SAME_IBDIAGNET_RUN = 60


class Dating:
    def __init__(self, material: Material) -> None:
        self.dumps = list(material.dumps)
        self.problems: list[Text] = list(material.problems)
        self.notes: list[Text] = []
        self.absent: dict[str, str] = {}
        self._unrecognised = set(material.unrecognised)
        self._places = defaultdict(list)
        for place, dump in enumerate(self.dumps):
            self._places[dump.file].append(place)
        manifests = [(dump.file, manifest) for dump in self.dumps for manifest in dump.batch(Manifest)]
        for file, manifest in manifests:
            self._apply(manifest, posixpath.dirname(file))
        self._mark_leftovers()
        self._mark_far_apart()
        current = [dump for dump in self.dumps if not dump.stale]
        # The latest time that has a zone, if any has: it tells what the clock of opensm.log read.
        times = [own.time for _, own in manifests if own.time] or [dump.time for dump in current if dump.time]
        self.time = max(times, key=lambda time: (time.tzinfo is not None, epoch(time)), default=None)
        self.problems += [file_problem(dump.file, problem) for dump in current for problem in dump.problems]
        if self._unrecognised:
            files = listing(sorted(self._unrecognised))
            self.notes.append(msg("not recognised, and left out: {files}", files=files))

    def _apply(self, manifest: Manifest, folder: str) -> None:
        listed: set[str] = set()
        for command in manifest.commands:
            names = [posixpath.join(folder, name) for name in command.files]
            if command.needed and not command.has_problem and names and not self._places[names[0]]:
                self.problems.append(
                    msg(
                        "{file} holds nothing that ibdoctor can read, though the manifest lists it",
                        file=names[0],
                    )
                    if names[0] in self._unrecognised
                    else msg("{file} is missing, though the manifest lists it", file=names[0])
                )
            # Thousands of commands can share one file, and the first speaks for them all.
            for place in (place for name in names if name not in listed for place in self._places[name]):
                self.dumps[place] = _as_run(self.dumps[place], command, manifest.host)
            listed.update(names)
        self._unrecognised -= listed
        self.problems += manifest.problems
        self.notes += manifest.notes
        self.absent |= manifest.absent
        if not manifest.finished:
            self.problems.append(msg("the scan did not finish"))

    def _dated(self) -> list[tuple[float, int, Dump]]:
        return [(epoch(d.time), place, d) for place, d in enumerate(self.dumps) if d.time and not d.stale]

    def _mark_leftovers(self) -> None:
        """ibdiagnet overwrites only the files that a run produces, so older ones stay beside them."""
        dated = [entry for entry in self._dated() if entry[2].from_ibdiagnet]
        latest = {posixpath.dirname(dump.file): time for time, _, dump in sorted(dated)}
        for time, place, dump in dated:
            if (age := latest[posixpath.dirname(dump.file)] - time) > _SAME_IBDIAGNET_RUN:
                self.dumps[place] = dump._replace(stale=True)
                self.notes.append(
                    msg(
                        "{file} is stale: left from a run {age} earlier, so it was not judged",
                        file=dump.file,
                        age=duration(age),
                    )
                )

    def _mark_far_apart(self) -> None:
        if not (dated := self._dated()):
            return
        latest, _, newest = max(dated, key=lambda entry: entry[0])
        old = [(latest - time, place, dump) for time, place, dump in dated if latest - time > FAR_APART]
        current = {
            guid for time, _, dump in dated if old and latest - time <= FAR_APART for guid in _guids(dump)
        }
        stale = []
        for age, place, dump in old:
            if current and (guids := _guids(dump)) and current.isdisjoint(guids):
                self.notes.append(
                    msg(
                        "{file} is of another fabric than {newest}, {age} earlier",
                        file=dump.file,
                        newest=newest.file,
                        age=duration(age),
                    )
                )
            else:
                self.dumps[place] = dump._replace(stale=True)
                stale.append((dump.file, age))
        if stale:
            file, age = stale[0]
            self.problems.append(
                msg(
                    "{file} is {age} older than {newest} and was set aside; to compare the two, give the "
                    "older "
                    "one as --baseline",
                    file=msg("{file} (and {n} more)", file=file, n=len(stale) - 1) if stale[1:] else file,
                    age=duration(age),
                    newest=newest.file,
                )
            )


def _guids(dump: Dump) -> set[int | None]:
    return {node.at.node_guid for links in dump.batch(Links) for node in links.nodes}


def _as_run(dump: Dump, command: Command, host: str) -> Dump:
    if command.time and (not dump.time or not dump.time.tzinfo) and not dump.from_ibdiagnet:
        dump = dump._replace(time=command.time)
    if dump.batch(HostPortRecord):
        dump = dump._replace(hosts=(host,))
    if command.has_problem or (not command.needed and command.status != 0):
        # The manifest names the failure if it matters, and half of an optional tool's output is not judged.
        dump = dump._replace(stale=not command.needed and dump.from_ibdiagnet, problems=())
    return dump
