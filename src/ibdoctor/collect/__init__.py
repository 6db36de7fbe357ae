"""Runs tools, and saves and reads files. Nothing here looks at what the output means."""
