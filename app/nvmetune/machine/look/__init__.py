"""A look at all that could slow one target. A result stores it, and the causes judge from it."""
