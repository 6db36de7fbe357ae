"""Makes an anonymous copy, and checks that it gives the same findings."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ibdoctor.describe import make_report
from ibdoctor.domain.message import Text, msg
from ibdoctor.errors import IbdoctorError
from ibdoctor.parsers.reading import Material, file_problem
from ibdoctor.pipeline import examine, examine_material, read_settings
from ibdoctor.sources import Progress
from ibdoctor.sources.files import read_paths
from ibdoctor.store.anonymous import copy
from ibdoctor.store.anonymous.key import Key
from ibdoctor.store.anonymous.known import Known
from ibdoctor.store.anonymous.rewriting import Rewriter
from ibdoctor.view.anonymous import Anonymised
from ibdoctor.view.report import Entry, Report


def anonymize(
    paths: Sequence[Path], folder: Path, key_path: Path, names: dict[int, str], progress: Progress
) -> Anonymised:
    _check_places(folder, key_path)
    known = Known(guids=set(names))
    for description in names.values():
        known.describe(description)
    # Beside the result, which appears whole or not at all. The spool names the site, and stays private.
    with tempfile.TemporaryDirectory(prefix=".ibdoctor-", dir=folder.resolve().parent) as scratch:
        originals = [
            copy.read_original(source, Path(scratch, str(number)), known)
            for number, source in enumerate(read_paths(paths, progress))
        ]
        understood = [own for own in originals if own.is_understood]
        if not understood:
            raise IbdoctorError("nothing in the input was recognised, so there is nothing to copy")
        before = make_report(examine_material(_material(understood), read_settings()._replace(names=names)))
        is_new_key = Key.make(key_path)
        key, draft = Key(key_path), Path(scratch, "copy")
        rewriter, lines = Rewriter(key, known), {}
        for own, name in zip(
            understood, copy.new_names([own.source.name for own in understood], rewriter), strict=True
        ):
            progress(f"Copying {own.source.name}")
            lines[own.source.name] = copy.write_copy(own, draft / name, rewriter)
        if names:
            copy.write_name_map(names, draft / copy.NAME_MAP, rewriter)
        settings = read_settings(name_map=draft / copy.NAME_MAP if names else None)
        try:
            differences = _compare(before, make_report(examine([draft], settings, progress)), key)
        except IbdoctorError:
            raise IbdoctorError(
                "too little of the input was understood for a copy that can be read"
            ) from None
        key.save()
        draft.replace(folder.resolve())
    return Anonymised(
        str(folder),
        len(understood),
        [own.source.name for own in originals if not own.is_understood],
        {name: n for name, n in lines.items() if n},
        str(key_path),
        is_new_key,
        str(folder / copy.NAME_MAP) if names else None,
        len(before.findings),
        differences,
    )


def _check_places(folder: Path, key: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise IbdoctorError(
            f"{folder} is there and not empty: all in it would be sent along, so name a new folder"
        )
    if not folder.resolve().parent.is_dir():
        raise IbdoctorError(f"cannot write {folder}: there is no folder {folder.parent}")
    if key.resolve().is_relative_to(folder.resolve()):
        raise IbdoctorError("the key would be sent along with the copy: keep it outside the -o folder")


def _material(originals: Sequence[copy.Original]) -> Material:
    dumps = [
        dump._replace(is_damaged=True) if own.source.damage else dump
        for own in originals
        for dump in own.dumps
    ]
    problems = [file_problem(own.source.name, own.source.damage) for own in originals if own.source.damage]
    return Material("the input", tuple(dumps), {}, tuple(problems), ())


def _compare(before: Report, after: Report, key: Key) -> list[Text]:
    """Also teaches the key which id is which, for a reply that quotes one."""
    unmatched: dict[object, dict[str, tuple[Entry, set[object]]]] = defaultdict(dict)
    for own in before.findings:
        ends: set[object] = {(end.guid, end.port) for end in own.ends}
        unmatched[own.rule, own.severity, len(own.ends)][own.id] = own, ends
    added: list[Text] = []
    for own in after.findings:
        ends = {(key.originals.get(end.guid or "", end.guid), end.port) for end in own.ends}
        like = unmatched[own.rule, own.severity, len(own.ends)]
        # Where a finding lists only some ends, or any free port would do, names decide which.
        scores = {id: len(ends & others) for id, (_, others) in like.items()}
        most = max([*scores.values(), min(len(ends), len(ends) // 2 + 1)])
        best = [id for id, score in scores.items() if score == most]
        if len(best) == 1:
            key.originals[own.id] = best[0]
        if best:
            del like[best[0]]
        else:
            added.append(own.title)
    lost = [own.title for like in unmatched.values() for own, _ in like.values()]
    if bool(before.problems) != bool(after.problems):
        lost, added = [*lost, *before.problems], [*added, *after.problems]
    unjudged = {own.rule for own in after.checks if own.status == "skipped"}
    lost += [own.rule for own in before.checks if own.status != "skipped" and own.rule in unjudged]
    return [
        *(msg("only in the original: {title}", title=own) for own in lost),
        *(msg("only in the copy: {title}", title=own) for own in added),
    ]
