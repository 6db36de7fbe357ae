"""The cabling that a fabric was meant to have, from its own pattern. docs/trees.md explains the method."""
