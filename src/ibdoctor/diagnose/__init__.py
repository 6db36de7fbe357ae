"""From each rule's faults to the findings: one per thing to fix. No rule knows another; this package does."""
