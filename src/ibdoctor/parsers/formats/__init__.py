"""One module or package for each format. It defines a `FORMAT`, and is found without being listed."""
