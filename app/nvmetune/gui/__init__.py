"""The wizard's window. Nothing outside this package imports Qt."""
