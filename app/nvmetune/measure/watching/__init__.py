"""Watching a load that is not ours."""
