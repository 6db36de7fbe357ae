"""Gathers what templates/report.html.j2 shows."""

from collections import defaultdict

from ibdoctor.domain.names import natural
from ibdoctor.report import verdict
from ibdoctor.report.html import charts, topology
from ibdoctor.report.html.orders import Drawing, Order
from ibdoctor.report.html.templates import fill
from ibdoctor.view.report import Report

# These keep the page under 10 MB however bad the fabric is. The page says what it left out.
MOST_ORDERS = 400
MOST_ROWS = 5000
MOST_HOSTS = 1000


def render(report: Report) -> str:
    atlas = report.atlas
    assert atlas
    orders = [Order(n, own, own.order) for n, own in enumerate(report.findings[:MOST_ORDERS], 1) if own.order]
    to_fix = [order for order in orders if order.finding.needs_work]
    by_host = defaultdict(list)
    for order in to_fix:
        for host in order.work.hosts:
            by_host[host].append(order)
    first = {host: own[0].number for host, own in by_host.items()}
    hosts = sorted(atlas.hosts, key=lambda host: (first.get(host.key, MOST_ORDERS + 1), natural(host.name)))
    return fill(
        "report.html.j2",
        report=report,
        verdict=verdict,
        orders=orders,
        to_fix=to_fix,
        overflow=report.findings[MOST_ORDERS:],
        most_rows=MOST_ROWS,
        panels={own.cages: Drawing(own.cages) for order in orders for own in order.work.devices if own.cages},
        walks={"rack": _walk(to_fix, "rack"), "switch": _walk(to_fix, "switch")},
        picture=topology.draw(atlas, to_fix),
        flaps=charts.flaps(atlas.log_end, orders),
        ber=charts.ber(orders),
        leaves=charts.leaves(report.loads),
        steps=charts.steps,
        hosts=[(host, by_host[host.key]) for host in hosts[:MOST_HOSTS]],
    )


def _walk(orders: list[Order], by: str) -> list[tuple[str, list[Order]]]:
    stops = defaultdict(list)
    for order in orders:
        stops[getattr(order.work, by)].append(order)
    return sorted(stops.items(), key=lambda stop: (not stop[0], natural(stop[0])))
