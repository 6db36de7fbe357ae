"""Gathers what templates/report.html.j2 shows."""

from collections import defaultdict

from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.diagnose.work_orders import host_of
from ibdoctor.fabric.model import Host
from ibdoctor.report import verdict
from ibdoctor.report.html import charts, topology
from ibdoctor.report.html.orders import Order, make_order
from ibdoctor.report.html.templates import fill
from ibdoctor.report.inventory import host_row, inventory
from ibdoctor.words import natural

# These keep the page under 10 MB however bad the fabric is. The page says what it left out.
MOST_ORDERS = 400
MOST_ROWS = 5000
MOST_HOSTS = 1000


def render(diagnosis: Diagnosis) -> str:
    result, fabric = diagnosis.result, diagnosis.case.fabric
    orders = [make_order(n, finding, diagnosis) for n, finding in enumerate(result.findings[:MOST_ORDERS], 1)]
    to_fix = [order for order in orders if order.needs_work]
    by_host: dict[Host, dict[int, Order]] = defaultdict(dict)
    for order in to_fix:
        for end in (end for fault in (order.fault, *order.fault.symptoms) for end in fault.ends):
            if host := host_of(end):
                by_host[host][order.number] = order
    hosts = [host for host in fabric.hosts.values() if host.was_read]
    hosts.sort(key=lambda host: (min(by_host.get(host, [MOST_ORDERS + 1])), natural(host.name)))
    return fill(
        "report.html.j2",
        result=result,
        verdict=verdict,
        orders=orders,
        to_fix=to_fix,
        overflow=result.findings[MOST_ORDERS:],
        most_rows=MOST_ROWS,
        panels={
            device.panel.id: device.panel for order in orders for device in order.devices if device.panel
        },
        walks={"rack": _walk(to_fix, "rack"), "switch": _walk(to_fix, "switch")},
        picture=topology.draw(diagnosis.case, to_fix),
        flaps=charts.flaps(diagnosis.case, orders),
        ber=charts.ber(orders),
        leaves=charts.leaves(diagnosis.case),
        inventory=inventory(fabric),
        hosts=[(host_row(host), list(by_host.get(host, {}).values())) for host in hosts[:MOST_HOSTS]],
        hosts_read=len(hosts),
    )


def _walk(orders: list[Order], by: str) -> list[tuple[str, list[Order]]]:
    stops = defaultdict(list)
    for order in orders:
        stops[getattr(order, by)].append(order)
    return sorted(stops.items(), key=lambda stop: (not stop[0], natural(stop[0])))
