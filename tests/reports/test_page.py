"""The HTML report in real Chromium."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.bed import dumps, fabrics, need
from tests.bed.hostile import NAMES, hostile_dump

A4_PRINTABLE = (696, 1024)  # CSS pixels inside the page's margins


@pytest.fixture(scope="module")
def browser():
    program = need("chromium", "chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def opened(browser, cli):
    """Fails if the page asks for anything, or the console has anything to say."""

    @contextmanager
    def open_page(*arguments, size=(1280, 900), **options):
        cli(*arguments, "-o", "r.html")
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
        events = []
        for name in ("request", "console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(getattr(event, "url", event)))
        page.goto(Path("r.html").resolve().as_uri())
        yield page
        assert events == [Path("r.html").resolve().as_uri()]
        page.close()

    return open_page


def shown(page):
    return page.locator(".order:visible h3").all_inner_texts()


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
        assert page.locator(".stop").all_inner_texts() == ["rack A03", "rack A05"]


def test_every_link_has_a_target_and_reaches_a_filtered_work_order(opened):
    with opened("demo") as page:
        targets = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
        assert targets and all(page.locator(target).count() == 1 for target in set(targets))
        page.fill("#search", "nothing matches this")
        page.locator(".topology a:has(.pin)", has_text="4X EDR").click()
        assert page.locator(".order:target").is_visible() and "leaf05 port 25" in page.inner_text(
            ".order:target h3"
        )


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
            order.locator(".marked").text_content() == "2" and order.locator("[type=checkbox]").count() == 4
        )
        assert not page.locator(".tools").is_visible()


def test_a_phone_needs_no_sideways_scrolling_and_sees_the_verdict_first(opened):
    with opened("demo", size=(360, 740)) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".first li").first.bounding_box()["y"] < 500


def test_each_work_order_fits_on_an_a4_page(opened, save):
    net = fabrics.two_tier(12, 4, 16, 16, ports=64, rate="4xNDR", switch_id=fabrics.QUANTUM_2)
    before = save(dumps.ibnetdiscover(net))
    net.remove("leaf03"), net.swap(("leaf05", 33), ("leaf06", 48))
    for port in range(1, 15):
        net.links["leaf08", port].rate = "1xNDR"
    with opened("check", save(dumps.ibnetdiscover(net)), "--baseline", before, size=A4_PRINTABLE) as page:
        page.emulate_media(media="print")
        heights = page.eval_on_selector_all(".order", "orders => orders.map(order => order.offsetHeight)")
        assert len(heights) >= 3 and max(heights) < A4_PRINTABLE[1]


def test_hostile_names_stay_text(opened, save):
    with opened("check", save(hostile_dump())) as page:
        page.select_option("#group", "switch")
        assert page.evaluate("window.hit") is None and not page.locator("img").count()
        assert all(name in page.inner_text("main") for name in (NAMES[0], NAMES[1], NAMES[-1]))


def test_a_very_sick_5000_node_fabric_is_under_10_mb(cli, save):
    net = fabrics.three_tier(16, 18)
    for number, leaf in enumerate(net.named("leaf")):
        for port in (1 + number % 18, 1 + (number + 5) % 18, 19 + number % 18):
            net.links[leaf, port].rate = "1xHDR"
    cli("check", save(dumps.iblinkinfo(net)), "-o", "r.html")
    assert "more findings, in brief" in Path("r.html").read_text() and Path("r.html").stat().st_size < 10**7
