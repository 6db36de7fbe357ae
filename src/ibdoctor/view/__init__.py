"""The self-contained values that `report` renders. They hold nothing of the fabric or the rules."""
