"""Lines in, typed records out. A parser judges nothing, and knows of no other dump."""
