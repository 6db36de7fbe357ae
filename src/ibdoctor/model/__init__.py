"""One fabric as a read-only snapshot. Merging, precedence and conflicts are decided here, in `merge`."""
