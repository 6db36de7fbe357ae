"""Facts about InfiniBand hardware, as tables and small types."""
