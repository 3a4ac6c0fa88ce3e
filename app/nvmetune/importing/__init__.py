"""Results that other programs made. Formats are told by content, never by name."""
