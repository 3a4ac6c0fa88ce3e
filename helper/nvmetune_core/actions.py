"""The polkit actions. Each is `org.nvmetune.` and its value."""

from nvmetune_core.ids import Id


class Action(Id):
    """From the slightest to the most destructive."""

    READ_HEALTH = "read-health"
    WATCH = "watch"
    READ = "read"
    TUNE = "tune"
    PERSIST = "persist"
    REBIND = "rebind"
    EXPORT = "export"
    WRITE = "write"
    INSTALL_SPDK = "install-spdk"
