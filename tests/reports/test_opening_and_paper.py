"""The page's first screen, and its sheets."""

import re

from tests.bed import dumps, fabrics, weeks
from tests.bed.browsers import printed
from tests.bed.findings import DEMO
from tests.reports.test_page import PHONE, found


def sheets_of(page):
    return printed(page.pdf(prefer_css_page_size=True))[:-1]


def test_a_job_s_page_opens_with_its_answer(opened):
    with opened("triage", "node[030-050]", DEMO, size=PHONE) as page:
        assert page.locator("#exclude").bounding_box()["y"] < PHONE[1] - 100
        page.click("#copy")
        assert page.evaluate("getSelection().toString()") == "--exclude=node042"
        assert "leaf12" not in page.inner_text("#overview")


def test_new_and_worse_faults_come_first_with_what_they_were(opened, cli, tmp_path):
    site = weeks.Site(tmp_path)
    site.net.links["leaf01", 1].rate, site.net.links["leaf02", 2].rate = "1xHDR", "4xEDR"
    site.count(("leaf04", 4), SymbolErrorCounter=65535)
    with opened("check", site.capture(0), "--history", site.file) as page:
        assert not re.search(r"last time|Changed|1 new", page.inner_text("body"))
    site.net.links["leaf02", 2].rate = site.net.links["leaf03", 3].rate = "1xHDR"
    capture = site.capture(7)
    (capture / "counters.txt").unlink()
    with opened("check", capture, "--history", site.file, size=PHONE) as page:
        header, changes = page.inner_text("header"), page.inner_text("#changes")
        assert all(words in header for words in ("1 new", "1 worse", "1 not checked again", "had evidence"))
        assert page.locator("#changes").bounding_box()["y"] < 500 and "leaf01" not in changes
        assert all(words in changes for words in ("since 2026-01-05 09:00", "Was: 4X EDR", "leaf04 port 4"))
        assert found(page, "node028")[0].endswith("? not checked again")


def test_a_fault_that_was_not_checked_again_keeps_the_header_from_being_green(opened, cli, tmp_path):
    site = weeks.Site(tmp_path)
    site.count(("leaf04", 4), SymbolErrorCounter=65535)
    cli("check", site.capture(0), "--history", site.file)
    capture = site.capture(7)
    (capture / "counters.txt").unlink()
    with opened("check", capture, "--history", site.file) as page:
        assert "1 earlier fault is not known to be fixed" in page.inner_text("header.unknown h1")


def test_the_hosts_table_says_whom_it_covers_and_no_backtick_shows(opened):
    with opened("demo") as page:
        assert "21 of 300 hosts that were read: node[001-021]" in page.inner_text("#hosts")
        page.click("#language")
        assert not re.search(r"`|\b(rack|job|later)\b", page.text_content("main"))
    with opened("triage", "--log", DEMO.parents[3] / "tests/samples/job-log/nccl.txt") as page:
        assert "`" not in page.text_content("main") and "ibdoctor scan" in page.inner_text("#job code")


def test_every_sheet_names_the_fabric_and_unused_ports_are_in_ranges(opened, save):
    net = fabrics.two_tier(12, 4)
    net.links["leaf01", 1].rate = "1xHDR"
    dump = save(dumps.iblinkinfo(net), dumps.ibnetdiscover(net))
    with opened("check", dump, "--fabric", 'Hall "2" </style>') as page:
        sheets = sheets_of(page)
    for number, sheet in enumerate(sheets, 1):
        assert 'Hall "2" </style>, captured 2026-01-15' in sheet and f"{number} / {len(sheets)}" in sheet
        assert len(sheet) > 120
    text = " ".join(sheets)
    assert "leaf12 ports 9-20, 29-40" in text and "Note:" in text and "What was done" in text


def test_the_sign_off_is_printed_alone_and_signed_beside_its_verdict(opened, cli, save):
    dump = save(dumps.iblinkinfo(fabrics.two_tier()))
    cli("export", "plan", dump, "-o", "plan.csv")
    with opened("check", dump, "--plan", "plan.csv", "--fabric", "Hall 2") as page:
        digest = page.inner_text(".signed code")
        page.evaluate("print = () => {}")
        page.click("#sign")
        sheets = sheets_of(page)
    text = " ".join(sheets)
    assert (
        "Fix first" not in text and "The cabling follows the plan: passed" in text and "is gone:" not in text
    )
    assert all(words in sheets[-1] for words in ("Signature", "Hall 2", "no fault found", digest))
