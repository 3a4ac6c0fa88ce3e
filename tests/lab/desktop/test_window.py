"""The main job from the window, on a laptop with the real helper, polkit, power daemon and fio."""

import pypdf

from tests.lab.descriptors import passes_no_descriptor


def test_inspect_apply_sweep_report_and_undo(desktop):
    disk = desktop.disk("FIRST")
    desktop.run(f"echo mq-deadline > /sys/block/{disk.removeprefix('/dev/')}/queue/scheduler")
    desktop.fill(disk)
    before = desktop.settings()

    with passes_no_descriptor(desktop, "StartLoad", "ReadJob"):
        seen = desktop.script("use_window", disk, "/share/window.pdf", user="admin").json

    assert "Health: good" in seen["machine_page"]
    assert f"Only reads {disk}" in seen["machine_page"]
    assert seen["profile"] == "workstation"
    applied = seen["settings_after_apply"]
    assert applied["FIRST/scheduler"].startswith("[none]")
    cpu_settings = [name for name in before if name.startswith(("cpu", "intel_pstate", "online"))]
    assert [applied[name] for name in cpu_settings] == [before[name] for name in cpu_settings]
    assert seen["live_curve_pixels"] > 20
    assert len(seen["iops"]) == 2
    pages = pypdf.PdfReader(desktop.share / "window.pdf").pages
    report = " ".join(page.extract_text() for page in pages)
    assert all(f"{iops:,.0f}" in report for iops in seen["iops"])
    assert desktop.settings() == before
