"""One file for a bug report, with nothing personal in it."""
