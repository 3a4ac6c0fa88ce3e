"""Everything that nvmetune can change. `catalog` declares each setting once."""
