"""nvmetune's own speed, against its targets. `docs/performance.md` holds the figures."""
