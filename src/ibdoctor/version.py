__version__ = "0.1.0"

MANIFEST_VERSION = 1  # of a capture folder
SCHEMA_VERSION = 1  # of the JSON report
