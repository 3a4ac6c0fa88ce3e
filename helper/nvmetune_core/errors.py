"""Failures with a sentence for the user. The class name is the error's name on the bus."""


class Error(Exception):
    """Says what went wrong and what to do next."""


class InvalidRequest(Error):
    """The request itself is wrong: an unknown name, or a value out of bounds."""


class Refused(Error):
    """A safety check said no, and nothing was done."""


class Busy(Error):
    """Another client's study holds the machine."""


class Failed(Error):
    """The work was tried and did not succeed."""


class NotAuthorized(Error):
    """polkit said no, or the password was wrong."""


class Dismissed(Error):
    """The user closed the password prompt."""


class NoAgent(Error):
    """A password is needed and nothing is there to ask for it."""


def printable(text: str, limit: int = 80) -> str:
    """A caller's text, made safe for a log line or a message."""
    shown = "".join(c if c.isprintable() else "?" for c in text[:limit])
    return shown + ("..." if len(text) > limit else "")


def cause(error: Exception) -> str:
    """An error's reason without Python's `[Errno 5]` dressing."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
