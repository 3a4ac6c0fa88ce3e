"""A detached study, with the real logind set to end a user's programs at logout."""

import json
import shlex

import pytest

pytestmark = pytest.mark.full

_DROP_IN = "/usr/lib/systemd/logind.conf.d/lab.conf"
_LINGERING = "/var/lib/systemd/linger/admin"
_RESULT = "/share/detached.json"
_SWEEP = f"run sweep --seconds 5 --depths 1,2 --repeats 200 --engine libaio --detach -o {_RESULT}"


@pytest.fixture
def killing_guest(guest):
    guest.run(
        f"mkdir -p $(dirname {_DROP_IN}); printf '[Login]\\nKillUserProcesses=1\\n' > {_DROP_IN}; "
        f"rm -f {_RESULT}; loginctl disable-linger admin; systemctl restart systemd-logind"
    )
    yield guest
    guest.nvmetune("stop", status=None)
    guest.run(f"rm {_DROP_IN}; loginctl disable-linger admin; systemctl restart systemd-logind")


def log_in_run_and_log_out(guest, script):
    """`su --login` opens a real session through PAM. It gives what the terminal showed."""
    environment = "export PATH=/opt/app/bin:/usr/bin PYTHONPATH=/opt/app"
    command = "su", "--pty", "--login", "admin", "--command", f"{environment}; {script}"
    shown = guest.script("at_terminal", "lab-password", *command).json
    guest.wait_for("! loginctl show-user admin --value --property=Sessions | grep -q .")
    return shown


def runs_so_far(guest):
    guest.wait_for(f"test -s {_RESULT}")
    return sum(point["runs"] for point in json.loads(guest.run(f"cat {_RESULT}").out)["points"])


def assert_it_goes_on_and_then_clears_up(guest):
    (run, *_) = guest.nvmetune("status --json").json["runs"]
    assert run["state"] == "running"
    assert "nvmetune-study-" in guest.run(f"cat /proc/{run['pid']}/cgroup").out
    # Four more runs outlast the ten seconds after which logind stops a user's manager.
    wanted = runs_so_far(guest) + 4
    while runs_so_far(guest) < wanted:
        guest.run(f"sleep 2; kill -0 {run['pid']}")

    guest.nvmetune("stop")

    assert guest.nvmetune("status --json").json["runs"][0]["state"] == "stopped"
    guest.wait_for(f"! test -e {_LINGERING}")


def test_a_study_asks_for_its_password_and_then_outlives_the_logout(killing_guest):
    guest = killing_guest
    guest.allow()
    study = f"nvmetune {_SWEEP} --target {guest.disk('NODE0')}"

    shown = log_in_run_and_log_out(guest, f"setsid --fork sleep 9876; {study}")

    assert (shown["status"], shown["prompts"]) == (0, 1), shown["screen"]
    guest.wait_for("! pgrep --exact --full 'sleep 9876'")  # The logout did end the rest.
    assert_it_goes_on_and_then_clears_up(guest)


def test_a_study_from_a_desktops_terminal_outlives_the_users_manager(killing_guest):
    study = f"nvmetune {_SWEEP} --target /home/admin --size 16M"

    shown = log_in_run_and_log_out(
        killing_guest, f"systemd-run --user --scope sh -c {shlex.quote(study)}"
    )

    assert shown["status"] == 0, shown["screen"]
    assert_it_goes_on_and_then_clears_up(killing_guest)


def test_where_lingering_is_forbidden_it_is_refused_before_the_password(killing_guest):
    guest = killing_guest
    rules = "/etc/polkit-1/rules.d/05-no-lingering.rules"
    rule = "polkit.addRule(function(a) { if (/linger$/.test(a.id)) return polkit.Result.NO; });"
    guest.run(f"echo {shlex.quote(rule)} > {rules}")
    guest.allow()
    try:
        shown = log_in_run_and_log_out(guest, f"nvmetune {_SWEEP} --target {guest.disk('NODE0')}")
    finally:
        guest.run(f"rm {rules}; systemctl restart polkit")

    assert (shown["status"], shown["prompts"]) == (3, 0), shown["screen"]
    assert "A logout would end this study" in shown["screen"]
