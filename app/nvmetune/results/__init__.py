"""What a study measured: the file format, its statistics, and the verdict in words."""
