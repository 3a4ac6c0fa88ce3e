"""What rules share whose setting is a kernel argument."""

from nvmetune.checklist.finding import FIX, MANUAL, Edit
from nvmetune.checklist.rule import Context, Verdict
from nvmetune_core.tunables.boot import DropIn, kernel_arguments
from nvmetune_core.tunables.controls import ABSENT


def by_kernel_argument(
    context: Context, tunable: str, name: str, value: str, current: str
) -> Verdict:
    ways = kernel_arguments(context.system, name)
    if not ways and not context.host.captured:
        advice = (
            f"This boot loader is not one that nvmetune knows. Add {name}={value} to the "
            "kernel's command line: in /etc/kernel/cmdline for systemd-boot (then reinstall the "
            "kernel), or in GRUB_CMDLINE_LINUX_DEFAULT of /etc/default/grub (then run "
            "`grub-mkconfig -o /boot/grub/grub.cfg`). Then restart."
        )
        return Verdict(MANUAL, current, advice, needs_reboot=True)
    # The other ways can be read only by running their tool as root.
    if ways and isinstance(ways[0], DropIn) and ways[0].read() != ABSENT:
        return Verdict(MANUAL, "waits for a restart", "Restart to finish.", needs_reboot=True)
    setting = ways[0].location if ways else f"kernel argument {name}"
    edit = Edit(tunable, value, None, setting, ABSENT, value)
    return Verdict(FIX, current, "", [edit], needs_reboot=True)
