"""Fat trees: their tiers and pods."""
