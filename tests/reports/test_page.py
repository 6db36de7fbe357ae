"""The HTML report in real Chromium."""

import json
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.bed import dumps, fabrics, weeks
from tests.bed.browsers import printed
from tests.bed.hostile import NAMES, hostile_dump

A4_PRINTABLE = (696, 1024)  # CSS pixels inside the page's margins
PHONE = (360, 740)


def shown(page):
    return page.locator(".order:visible > .card > .head > h3").all_text_contents()


def test_search_filters_and_grouping(opened):
    with opened("demo") as page:
        everything = shown(page)
        page.fill("#search", "NODE042")
        assert len(shown(page)) == 1 and "1X HDR" in shown(page)[0]
        page.fill("#search", "")
        page.uncheck("[value=critical]")
        assert 0 < len(shown(page)) < len(everything) and not page.locator(".order.critical:visible").count()
        page.check("[value=critical]")
        page.select_option("#rule", "link-degraded")
        page.select_option("#group", "rack")
        assert page.locator(".stop:visible").first.text_content().startswith("rack A0")


def ticked(page):
    return page.eval_on_selector_all(
        ".order :checked[type=checkbox]", "all => all.map(box => box.closest('.order').id)"
    )


def found(page, words):
    page.fill("#search", words)
    return [" ".join(row.split()) for row in page.locator("#found tbody tr").all_inner_texts()]


def test_filters_can_be_cleared_and_survive_a_reload(opened):
    with opened("demo") as page:
        everything = shown(page)
        page.select_option("#rule", label="A link runs below its speed or width")
        page.reload()
        assert len(shown(page)) == 2 and page.input_value("#rule") == "link-degraded"
        page.click("#clear")
        assert shown(page) == everything and not page.is_visible("#shown")


def test_every_link_has_a_target_and_reaches_a_filtered_work_order(opened):
    with opened("demo") as page:
        targets = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
        assert targets and all(page.locator(target).count() == 1 for target in set(targets))
        page.fill("#search", "nothing matches this")
        page.click(".pin[title*='4X EDR']")
        assert "leaf05 port 25" in page.locator(".order:target:visible h3").inner_text()
        page.click(".order:target >> text=Show in the picture")
        assert "4X EDR" in page.get_attribute(".pin:target", "title")


def test_ticks_stay_with_their_order_through_grouping_back_and_a_reload(opened):
    with opened("demo") as page:
        order = page.locator(".order", has_text="runs at 1X")
        order.locator("[type=checkbox]").nth(1).check()
        order.locator("textarea").fill("bent pin")
        page.select_option("#group", "rack")
        page.uncheck("[value=info]")
        before = shown(page)
        for leave in (lambda: page.click("nav >> text=Hosts"), lambda: page.goto("about:blank"), None):
            leave() if leave else page.reload()
            page.go_back() if leave else None
            assert ticked(page) == [order.get_attribute("id")] and shown(page) == before
            assert (
                order.locator("textarea").input_value() == "bent pin" and page.input_value("#group") == "rack"
            )


def test_a_fault_that_is_back_in_a_later_report_is_not_ticked(opened, cli, tmp_path):
    site = weeks.Site(tmp_path)
    site.net.links["leaf01", 2].rate = "1xHDR"
    with opened("check", site.capture(0)) as page:
        page.locator(".order [type=checkbox]").first.check()
        cli("check", site.capture(7), "-o", "r.html")
        page.reload()
        assert shown(page) and not ticked(page)


def test_a_faulty_links_trend_is_plotted(opened, tmp_path):
    site = weeks.Site(tmp_path)
    site.scan(0)
    site.net.links["leaf01", 2].rate = "1xHDR"
    with opened("check", site.capture(7), "--history", site.file) as page:
        assert "now 50, at most 200" in page.inner_text(".trend") and "2026-01-05" in page.inner_text(
            ".trend"
        )


def test_a_browser_that_keeps_nothing_says_so_and_can_still_save(opened):
    with opened("demo") as page:
        page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error() } }")
        page.locator(".order [type=checkbox]").first.check()
        with page.expect_download() as download:
            page.click("#save")
        assert (
            page.is_visible("#forgetful") and len(json.loads(download.value.path().read_text())["notes"]) == 1
        )


def test_saved_ticks_and_notes_move_the_advice_on(opened, cli, tmp_path):
    site = weeks.Site(tmp_path)
    site.net.links["leaf01", 2].rate = site.net.links["leaf04", 21].rate = "1xHDR"
    with opened("check", site.capture(0), "--history", site.file) as page:
        page.locator(".order", has_text="leaf01 port 2").get_by_label("Reseat the").check()
        other = page.locator(".order", has_text="leaf04 port 21")
        other.locator("textarea").fill("换了线 =1+1")
        other.get_by_label("replaced").check()
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as("notes.json")
    first, again = (cli("note", "--from", "notes.json", "--history", site.file) for _ in range(2))
    assert first.stdout.count("Noted for") == again.stdout.count("Already noted") == 2
    reseated, replaced = (
        next(finding for finding in site.scan(7).findings if name in finding.title)
        for name in ("leaf01", "leaf04")
    )
    assert reseated.actions[0].startswith("Replace the cable: it was reseated")
    assert "another port" in replaced.actions[0] and "换了线 =1+1" in "".join(replaced.notes)
    assert len(replaced.notes) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": "link-down-0"}, 'no finding "link-down-0"'),
        ({"did": "kicked"}, "notes.1.did"),
        ({"time": ""}, "time"),
    ],
)
def test_a_bad_file_of_notes_is_refused_whole(cli, tmp_path, change, cause):
    site = weeks.Site(tmp_path)
    site.net.links["leaf01", 2].rate = "1xHDR"
    good = {"id": site.scan(0).findings[0].id, "time": "2026-01-06T10:00:00Z", "text": "seen"}
    Path("n.json").write_text(
        json.dumps({"format": "ibdoctor-notes", "version": 1, "notes": [good, good | change]})
    )
    run = cli("note", "--from", "n.json", "--history", site.file)
    assert run.returncode == 2 and cause in run.stderr and not site.scan(7).findings[0].notes


def test_a_clean_report_finds_a_host_by_its_guid_in_any_spelling(opened, save):
    net = fabrics.two_tier()
    net.devices["node012"].guid = 0x0002C903000A0F00
    spellings = (
        "NODE012", "0x0002c903000a0f01", "0x2C903000A0F00", '"H-0002c903000a0f00"', "0002:c903:000a:0f01",
        "00:02:c9:03:00:0a:0f:01", "fe80::2:c903:a:f01", "(2c903000a0f01)",
        "fe80:0000:0000:0000:0002:c903:000a:0f01", "\uff4e\uff4f\uff44\uff45012",
    )  # fmt: skip
    with opened("check", save(dumps.ibnetdiscover(net))) as page:
        for words in spellings:
            (row,) = found(page, words)
            assert "node012 mlx5_0" in row and row.endswith("leaf02 port 4 4X HDR no finding"), words


def test_a_waived_host_is_called_waived(opened, save):
    net = fabrics.two_tier()
    net.links["node003", 1].rate = "1xHDR"
    Path("c.toml").write_text('[[waivers]]\nrule = "link-degraded"\nreason = "known"\n')
    with opened("check", save(dumps.ibnetdiscover(net)), "--config", "c.toml") as page:
        assert found(page, "node003")[0].endswith("#1 waived") and len(shown(page)) == 1


def test_every_end_of_a_large_order_is_found_and_printed(opened, save):
    net = fabrics.two_tier(12, 8, 16, 16)
    for host in net.named("node")[:60]:
        net.links[host, 1].state = "Init"
    with opened("check", save(dumps.iblinkinfo(net))) as page:
        assert not found(page, "node059")[0].endswith("no finding") and shown(page)
        page.click("#clear")
        sheets = printed(page.pdf(prefer_css_page_size=True))
        assert all(f"node{number:03}" in " ".join(sheets) for number in range(1, 61))


def test_a_printout_says_what_a_filter_left_out(opened):
    with opened("demo") as page:
        page.fill("#search", "#3")
        page.locator(".order:visible textarea").fill("the latch is broken")
        text = " ".join(printed(page.pdf(prefer_css_page_size=True)))
        assert (
            "1 of 11 work orders shown. The filters leave out 10." in text and "the latch is broken" in text
        )


def test_factory_named_switches_are_told_apart(opened, save):
    net = fabrics.two_tier()
    net.links["leaf01", 21].rate = "1xHDR"
    for name in net.named("leaf") + net.named("spine"):
        net.devices[name].description = "Quantum Mellanox Technologies"
    with opened("check", save(dumps.ibnetdiscover(net))) as page:
        assert len(set(page.locator(".order").first.locator(".end > b").all_inner_texts())) == 2


def test_tables_sort_by_number_with_the_keyboard(opened):
    with opened("demo") as page:
        table = page.locator("table", has_text="PSID")
        for is_descending in (False, True):
            table.get_by_role("button", name="Count").press("Enter")
            counts = list(map(int, table.locator("td:nth-child(5)").all_inner_texts()))
            assert len(set(counts)) > 2 and counts == sorted(counts, reverse=is_descending)
        page.keyboard.type("/node042")
        assert len(shown(page)) == 1


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_language_switches_and_keeps_ticks_and_filters(opened, language):
    with opened("demo", "--lang", language) as page:
        page.locator(".order [type=checkbox]").first.check()
        page.select_option("#group", "rack")
        before, done = shown(page), ticked(page)
        page.click("#language")
        page.reload()
        assert page.get_attribute("html", "lang") == {"en": "zh-CN", "zh": "en"}[language]
        assert (
            ticked(page) == done and len(shown(page)) == len(before) and set(shown(page)).isdisjoint(before)
        )
        page.click("#language")
        assert ticked(page) == done and shown(page) == before


@pytest.mark.parametrize(("scheme", "size"), [("light", (1280, 900)), ("dark", PHONE)])
def test_axe_finds_nothing_against_wcag_aa(opened, scheme, size):
    with opened("demo", color_scheme=scheme, size=size) as page:
        page.locator(".order [type=checkbox]").first.check()
        page.fill("#search", "leaf")
        page.eval_on_selector_all("details:not(#directory *)", "all => all.forEach(box => box.open = true)")
        results = Axe().run(
            page, options={"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}
        )
        assert not results.violations_count, results.generate_report()


def test_the_theme_follows_the_system_until_it_is_switched(opened):
    with opened("demo", color_scheme="dark") as page:
        colours = [page.evaluate("getComputedStyle(document.body).color")]
        page.click("#theme")
        page.reload()
        assert [*colours, page.evaluate("getComputedStyle(document.body).color")] == [
            "rgb(230, 235, 241)",
            "rgb(23, 32, 43)",
        ]


def test_a_work_order_is_whole_without_javascript(opened):
    with opened("demo", java_script_enabled=False) as page:
        order = page.locator(".order", has_text="runs at 1X")
        for words in (
            "leaf03",
            "port 2",
            "rack A03",
            "Port LED",
            "cuts off node042",
            "scontrol",
            "ibdoctor scan",
            "iblinkinfo.txt:",
        ):
            assert words in order.inner_text()
        assert (
            order.locator(".marked").text_content() == "2" and order.locator("[type=checkbox]").count() == 5
        )
        assert not page.locator("#tools").is_visible()


def test_a_phone_needs_no_sideways_scrolling_and_sees_the_verdict_first(opened):
    with opened("demo", size=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate(
            "[...document.querySelectorAll('nav a')].every(a => a.getBoundingClientRect().right <= 360)"
        )
        assert page.locator(".first li").first.bounding_box()["y"] < 500


def test_each_work_order_fits_on_an_a4_page(opened, save):
    net = fabrics.two_tier(12, 4, 16, 16, ports=64, rate="4xNDR", switch_id=fabrics.QUANTUM_2)
    before = save(dumps.ibnetdiscover(net))
    net.remove("leaf03"), net.swap(("leaf05", 33), ("leaf06", 48))
    for port in range(1, 15):
        net.links["leaf08", port].rate = "1xNDR"
    with opened("check", save(dumps.ibnetdiscover(net)), "--baseline", before, size=A4_PRINTABLE) as page:
        page.emulate_media(media="print")
        heights = page.eval_on_selector_all(
            ".order > .card", "orders => orders.map(order => order.offsetHeight)"
        )
        assert len(heights) >= 3 and max(heights) < A4_PRINTABLE[1]


def test_hostile_names_stay_text(opened, save):
    with opened("check", save(hostile_dump())) as page:
        page.select_option("#group", "switch")
        page.click("#language")
        page.fill("#search", "mlx5")
        assert page.evaluate("window.hit") is None and not page.locator("img").count()
        assert all(name in page.text_content("main") for name in (NAMES[0], NAMES[1], NAMES[-1]))


def test_a_very_sick_5000_node_fabric_is_under_10_mb_and_has_every_order(opened, save):
    net = fabrics.three_tier(16, 18)
    for number, leaf in enumerate(net.named("leaf")):
        for port in (1 + number % 18, 1 + (number + 5) % 18, 19 + number % 18):
            net.links[leaf, port].rate = "1xHDR"
    with opened("check", save(dumps.iblinkinfo(net))) as page:
        first = len(shown(page))
        page.click("#more")
        assert 0 < first < len(shown(page))
        page.fill("#search", "#801")
        assert page.locator(".order:visible .head .number").all_text_contents() == ["801"]
    assert Path("r.html").stat().st_size < 10**7


def test_orders_past_the_limit_are_in_brief_and_can_be_found(opened, monkeypatch):
    monkeypatch.setattr("ibdoctor.report.formats.html.page.MOST_ORDERS", 1)
    with opened("demo") as page:
        assert "1X HDR Active #4 critical" in found(page, "node042")[0]
        assert "leaf03 port 2 (rack A03" in page.locator(".brief:visible").inner_text()
        assert "past number 1 are in brief" in page.inner_text("#orders")
