"""What both the app and the root helper need. Standard library only: all of it runs as root."""

__version__ = "0.2.0"
