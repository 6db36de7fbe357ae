"""Grafana's JSON, from a few words."""

from string import ascii_uppercase

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_WIDTH = 24
_TAG = "ibdoctor"
_MOST_LINES = 50


def _panel(kind, title, about, height, queries, defaults, options, **target):
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": _SOURCE,
        "gridPos": {"h": height},
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": options,
        "targets": [
            {"refId": letter, "expr": expr, "legendFormat": legend, **target}
            for letter, (legend, expr) in zip(ascii_uppercase, queries.items(), strict=False)
        ],
    }


def stat(title, expr, about="", unit="none", alarm=None, above=1):
    """An instant query, so that a figure whose data has stopped is not shown at its last value."""
    steps = [{"color": "text", "value": None}, *([{"color": alarm, "value": above}] if alarm else [])]
    defaults = {"unit": unit, "noValue": "No data", "thresholds": {"mode": "absolute", "steps": steps}}
    options = {"reduceOptions": {"calcs": ["lastNotNull"]}, "graphMode": "none", "colorMode": "value"}
    return _panel("stat", title, about, 4, {title: expr}, defaults, options, instant=True, range=False)


def graph(title, queries, unit="none", about="", keep=None):
    """`queries` maps a legend to its query. `keep` is topk or bottomk, where lines can be many."""
    if keep:
        queries = {legend: f"{keep}({_MOST_LINES}, {expr})" for legend, expr in queries.items()}
        about = f"{about} The {_MOST_LINES} {'highest' if keep == 'topk' else 'lowest'} are drawn.".strip()
    options = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    panel = _panel("timeseries", title, about, 8, queries, {"unit": unit, "min": 0}, options, range=True)
    return panel | {"interval": "1m"}  # so that $__interval always holds a recorded sample


def table(title, columns, queries, about="", words=None):
    """`queries` is one query whose labels are all there is to show, or maps a figure's heading to its query.

    `words` maps a column to the text for each of its values.
    """
    figures = {} if isinstance(queries, str) else queries
    options = {"showHeader": True, "sortBy": [{"displayName": name, "desc": True} for name in figures][:1]}
    target = {"instant": True, "range": False, "format": "table"}
    panel = _panel("table", title, about, 8, figures or {title: queries}, {}, options, **target)
    values = [f"Value #{letter}" for letter in ascii_uppercase] if len(figures) > 1 else ["Value"]
    headings = dict(zip(values, figures, strict=False))
    organize = {
        "excludeByName": {"Time": True, "Value": not figures},
        "indexByName": {name: n for n, name in enumerate(["cluster", *columns.split(), *headings])},
        "renameByName": headings,
    }
    panel["fieldConfig"]["overrides"] = [
        *(_override(name, "decimals", 1) for name in figures),
        *(
            _override(
                name, "mappings", [{"type": "value", "options": {v: {"text": texts[v]} for v in texts}}]
            )
            for name, texts in (words or {}).items()
        ),
    ]
    merge = [{"id": "merge", "options": {}}] if len(figures) > 1 else []
    return panel | {"transformations": [*merge, {"id": "organize", "options": organize}]}


def _override(column, setting, value):
    return {"matcher": {"id": "byName", "options": column}, "properties": [{"id": setting, "value": value}]}


def match(labels, *others):
    """The matchers of these selectors. `.*`, which All stands for, also matches a missing label."""
    return "{" + ", ".join([*others, *(f'{label}=~"${label}"' for label in labels.split())]) + "}"


def _selectors(labels, series):
    """Each offers only what those before it leave."""
    yield {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}
    names = f'__name__=~"{series}"'
    for number, label in enumerate(labels):
        query = f"label_values({match(' '.join(labels[:number]), names)}, {label})"
        yield {
            "name": label,
            "label": "GPU" if label == "gpu" else label.capitalize(),
            "type": "query",
            "datasource": _SOURCE,
            "query": query,
            "definition": query,
            "refresh": 2,
            "sort": 1,
            "multi": True,
            "includeAll": True,
            "allValue": ".*",
            "current": {"text": "All", "value": "$__all"},
            "options": [],
        }


def dashboard(uid, title, selectors, series, *lines):
    """A line is a heading, or panels that share its width. `series` names those that fill the selectors."""
    panels, y = [], 0
    for line in lines:
        if isinstance(line, str):
            line = [{"type": "row", "title": line, "collapsed": False, "panels": [], "gridPos": {"h": 1}}]
        edges = [_WIDTH * n // len(line) for n in range(len(line) + 1)]
        height = max(panel["gridPos"]["h"] for panel in line)
        for panel, left, right in zip(line, edges, edges[1:], strict=False):
            place = {"x": left, "y": y, "w": right - left, "h": height}
            panels.append(panel | {"id": len(panels) + 1, "gridPos": place})
        y += height
    link = {"type": "dashboards", "title": _TAG, "tags": [_TAG], "includeVars": True, "keepTime": True}
    return {
        "uid": uid,
        "title": f"{title} (ibdoctor)",
        "tags": [_TAG],
        "schemaVersion": 39,
        "refresh": "1m",
        "graphTooltip": 1,
        "time": {"from": "now-6h", "to": "now"},
        "links": [link],
        "templating": {"list": list(_selectors(selectors.split(), series))},
        "panels": panels,
    }
