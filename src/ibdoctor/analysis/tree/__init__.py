"""Fat trees: their tiers and pods, what their own pattern says is wrong, and their bandwidth."""
