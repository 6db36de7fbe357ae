"""A copy of a capture that names nobody, and the key that turns it back."""
