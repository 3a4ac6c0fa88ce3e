"""The initramfs, which nvmetune never rebuilds: a rebuild that fails can leave nothing to boot."""

from nvmetune_core.system import System


def rebuild_command(system: System) -> str | None:
    """For the user to run. It covers every kernel, since any of them may be the next to boot."""
    if system.has_program("update-initramfs"):
        return "update-initramfs -u -k all"
    has_dracut = system.has_program("dracut")
    # Where both are installed, presets show that mkinitcpio makes the images.
    if system.has_program("mkinitcpio") and (not has_dracut or system.names("/etc/mkinitcpio.d")):
        return "mkinitcpio -P"
    return "dracut --force --regenerate-all" if has_dracut else None
