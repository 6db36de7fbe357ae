"""Runs tools, and reads and writes files. Nothing here looks at what the output means."""

from collections.abc import Callable

Progress = Callable[[str], None]
