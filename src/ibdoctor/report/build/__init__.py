"""Turns a diagnosis, which holds the fabric's objects, into a self-contained `Report`."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timezone

from ibdoctor.analysis.changes import changes
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.diagnose.focus import unfit_hosts
from ibdoctor.domain.clock import epoch, moment
from ibdoctor.domain.names import printable
from ibdoctor.report.build import summary
from ibdoctor.report.build.findings import FindingWriter
from ibdoctor.report.build.load import make_load
from ibdoctor.report.build.past import remembered
from ibdoctor.report.content import DetailedFinding, Report, SignOff
from ibdoctor.rules import all_rules

_BUSIEST = 10  # links


def make_report(diagnosis: Diagnosis, with_atlas: bool = False, with_load: bool = False) -> Report:
    cases = diagnosis.cases
    fabrics = [case.fabric for case in cases]
    atlas = places = None
    if with_atlas:
        from ibdoctor.report.build.atlas import make_atlas  # networkx is slow to import

        atlas, places = make_atlas(cases, diagnosis.places)
    doubts = diagnosis.since.outcome.notes if diagnosis.since else {}
    last_time = _last_time(diagnosis)
    writer = FindingWriter(diagnosis, places)
    findings = tuple(map(writer.write, diagnosis.findings))
    return Report(
        verdict=diagnosis.verdict,
        fabric=cases[0].config.name or summary.fabric_name(fabrics),
        time=max((fabric.time for fabric in fabrics if fabric.time), key=epoch, default=None),
        summary=summary.summarise(diagnosis),
        worst_case=summary.worst_case(cases),
        loads=tuple(summary.loads(cases)),
        findings=findings,
        fixed=_fixed(diagnosis),
        checks=diagnosis.checks(),
        acceptance=diagnosis.acceptance(),
        sources=summary.sources(fabrics),
        problems=diagnosis.problems,
        notes=(*diagnosis.notes, *writer.notes()),
        has_infiniband=any(fabric.has_infiniband for fabric in fabrics),
        rules={id: rule.about.summary for id, rule in all_rules().items()},
        check_names={id: rule.about.check for id, rule in all_rules().items()},
        unrecognised=tuple(printable(file) for fabric in fabrics for file in fabric.unrecognised),
        atlas=atlas,
        load=make_load(cases, _BUSIEST)
        if with_load and any(fabric.data_samples for fabric in fabrics)
        else None,
        changes=tuple(change for case in cases for change in changes(case)),
        has_last_time=bool(diagnosis.baseline or last_time),
        last_time=last_time,
        unconfirmed={note: stored.ends for note, stored in doubts.items()},
        remedies={id: rule.supplied_by.value for id, rule in all_rules().items() if rule.supplied_by},
        label=printable(cases[0].config.name or "default"),
        unfit=sorted({host.key for host in unfit_hosts(diagnosis, only_critical=True) if host.named}),
    )


def _last_time(diagnosis: Diagnosis) -> datetime | None:
    """On the capture's clock."""
    last = diagnosis.since and diagnosis.since.past_faults.past.last_run
    now = next((case.fabric.time for case in diagnosis.cases if case.fabric.time), None)
    return moment(last).astimezone(now.tzinfo if now and now.tzinfo else timezone.utc) if last else None


def _fixed(diagnosis: Diagnosis) -> tuple[DetailedFinding, ...] | None:
    if not diagnosis.since:
        return None
    past_faults, outcome = diagnosis.since
    if not (earlier := diagnosis.earlier):
        return tuple(
            remembered(history, past_faults.past.findings[history.last.id]) for history in outcome.fixed
        )
    ids, writer = {history.last.id for history in outcome.fixed}, FindingWriter(earlier)
    return tuple(writer.write(candidate) for candidate in earlier.everything() if candidate.id in ids)


def sign_off(files: Sequence[tuple[str, str]]) -> SignOff:
    lines = "".join(f"{digest}  {name}\n" for name, digest in files)
    return SignOff(files, hashlib.sha256(lines.encode(errors="replace")).hexdigest())
