"""Reaching the root helper: the calls, the terminal's password prompt, and installing it."""
