"""Puts a diagnosis, which holds the fabric's objects, into the self-contained values of `view`."""

from ibdoctor.describe import summary
from ibdoctor.describe.atlas import make_atlas
from ibdoctor.describe.entries import Entries
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.domain.clock import epoch
from ibdoctor.view.report import Report, status_of


def make_report(diagnosis: Diagnosis, with_atlas: bool = False) -> Report:
    cases, earlier = diagnosis.cases, diagnosis.earlier
    fabrics = [case.fabric for case in cases]
    atlas, places = make_atlas(cases) if with_atlas else (None, None)
    entries = Entries(diagnosis, places)
    findings = tuple(map(entries.entry, diagnosis.findings))
    return Report(
        status_of(findings, diagnosis.problems),
        cases[0].config.name or summary.fabric_name(fabrics),
        max((fabric.time for fabric in fabrics if fabric.time), key=epoch, default=None),
        summary.summarise(diagnosis),
        summary.worst_case(cases),
        tuple(summary.loads(cases)),
        findings,
        tuple(map(Entries(earlier).entry, diagnosis.fixed)) if earlier else None,
        diagnosis.checks,
        diagnosis.acceptance,
        summary.sources(fabrics),
        diagnosis.problems,
        (*diagnosis.notes, *entries.notes()),
        any(fabric.has_infiniband for fabric in fabrics),
        atlas,
    )
