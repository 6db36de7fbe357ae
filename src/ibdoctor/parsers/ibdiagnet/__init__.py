"""The files that NVIDIA's ibdiagnet 2 writes."""
