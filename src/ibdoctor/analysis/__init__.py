"""What follows from a snapshot: tiers, pods, rails, loads, expected rates, flaps. Pure, and on demand."""
