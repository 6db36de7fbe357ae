"""From faults to findings: ids, folding, waivers and the baseline. It goes by traits, and names no rule."""
