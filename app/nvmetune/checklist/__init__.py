"""Rules turn a machine into findings, and chosen findings into a plan."""
