"""Millisecond traffic sampling on this host. It shares nothing with the diagnosis but the hardware tables."""
