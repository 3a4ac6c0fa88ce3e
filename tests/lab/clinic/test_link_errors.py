"""Errors on a PCIe link. Its counters cannot be cleared, so they go to a drive that no bed uses."""

import pytest


@pytest.mark.full
def test_errors_that_the_port_counted_are_named(guest):
    for _ in range(3):  # QEMU 7.2 tells the kernel only of errors that were not corrected.
        inject = {"command-line": "pcie_aer_inject_error port3 POISON_TLP"}
        guest.monitor("human-monitor-command", **inject)
        guest.run("sleep 1")

    answer = guest.nvmetune(f"why --target {guest.disk('LBA4K')} --no-load --json").json

    (found,) = (cause for cause in answer["causes"] if cause["id"] == "pcie-errors")
    assert "its port" in found["evidence"]
