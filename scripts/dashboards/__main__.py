"""Writes the dashboards and the recording rules: python -m scripts.dashboards"""

from pathlib import Path

from scripts.dashboards import files

for name, text in files().items():
    (Path(__file__).parents[2] / "contrib" / name).write_text(text)
