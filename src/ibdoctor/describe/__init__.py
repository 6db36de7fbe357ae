"""Puts a diagnosis, which holds the fabric's objects, into the self-contained values of `view`."""

from ibdoctor.describe import summary
from ibdoctor.describe.atlas import make_atlas
from ibdoctor.describe.entries import Entries
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.view.report import Report, Status


def make_report(diagnosis: Diagnosis, with_atlas: bool = False) -> Report:
    case, earlier = diagnosis.case, diagnosis.earlier
    atlas, places = make_atlas(case) if with_atlas else (None, None)
    findings = tuple(map(Entries(diagnosis, places).entry, diagnosis.findings))
    status: Status = "unknown" if diagnosis.problems else "ok"
    if findings and findings[0].severity != "info" and not findings[0].waived:
        status = findings[0].severity
    return Report(
        status,
        case.config.name or summary.fabric_name(case.fabric),
        case.fabric.time,
        summary.summarise(diagnosis),
        summary.worst_case(case),
        tuple(summary.loads(case)),
        findings,
        tuple(map(Entries(earlier).entry, diagnosis.fixed)) if earlier else None,
        diagnosis.checks,
        diagnosis.acceptance,
        case.fabric.sources,
        diagnosis.problems,
        diagnosis.notes,
        atlas,
    )
