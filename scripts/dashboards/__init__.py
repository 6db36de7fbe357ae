"""The source of the Grafana dashboards in contrib, and of the recording rules that they read."""

import json

from scripts.dashboards import boards, rules


def files():
    """Each file's text, by its path in contrib."""
    grafana = {f"grafana/{name}": json.dumps(board, indent=1) + "\n" for name, board in boards.ALL.items()}
    return grafana | {"prometheus/rules.yml": rules.as_yaml()}
