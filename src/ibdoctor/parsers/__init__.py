"""Text to typed records: one module per format, with no I/O and no judgement."""
