"""Failures that only the app can have. The core's own reach it from the helper."""

from nvmetune_core.errors import Failed, InvalidRequest


class BadInput(InvalidRequest):
    """Something that the user gave cannot be used: exit status 2."""


class HelperMissing(Failed):
    """The root helper is not installed, or is too old."""


class HelperLost(Failed):
    """The root helper ended in the middle of a call."""
