"""The desktop's power menu, with the real power-profiles-daemon and the real tuned-ppd."""

import pytest

APPLY = "apply --only governor,power-daemons --yes"
_NAME = "org.freedesktop.UPower.PowerProfiles"
_PROFILE = f"{_NAME} /org/freedesktop/UPower/PowerProfiles {_NAME} ActiveProfile"
_POLICIES = "/sys/devices/system/cpu/cpufreq/policy*"
# TuneD goes on applying a profile after it has answered, and says so in its log when it is done.
_TUNED_IS_DONE = (
    "grep -E 'loading profile|static tuning from' /var/log/tuned/tuned.log | tail -n 1 "
    "| grep -q applied"
)


class Menu:
    def __init__(self, guest, daemon):
        self._guest = guest
        self._daemon = daemon

    def choose(self, profile):
        self._guest.run(f"busctl set-property {_PROFILE} s {profile}")
        self.settle()

    def settle(self):
        if self._daemon == "tuned-ppd":
            self._guest.wait_for(_TUNED_IS_DONE)

    def state(self):
        """The menu's choice, and what follows from it."""
        self.settle()
        script = f"""
            busctl get-property {_PROFILE} | cut -d'"' -f2
            cat {_POLICIES}/scaling_governor | xargs
            cat {_POLICIES}/energy_performance_preference | xargs
            busctl get-property {_PROFILE}Holds
            echo "TuneD: $(cat /etc/tuned/active_profile)"
        """
        names = ("profile", "governors", "preferences", "holds", "tuned")
        return dict(zip(names, self._guest.run(script).out.splitlines(), strict=True))


def _install(guest, daemon):
    if guest.run(f"systemctl is-active {daemon}", status=None).status == 0:
        return
    guest.run(f"""
        systemctl stop power-profiles-daemon tuned-ppd tuned || true
        dpkg --remove power-profiles-daemon tuned-ppd
        dpkg --install /opt/power-daemons/{daemon}_*.deb
        systemctl daemon-reload; systemctl reload dbus; systemctl start {daemon}
    """)


@pytest.fixture(scope="module", params=["power-profiles-daemon", "tuned-ppd"])
def daemon(request, booted_desktop):
    _install(booted_desktop, request.param)
    return request.param


@pytest.fixture
def menu(desktop, daemon):
    menu = Menu(desktop, daemon)
    menu.choose("balanced")
    return menu


def test_undo_leaves_the_menu_as_it_was(desktop, menu):
    menu.choose("power-saver")
    before = menu.state(), desktop.settings()

    desktop.nvmetune(APPLY)

    assert menu.state()["profile"] == "performance"
    assert not desktop.nvmetune("status --json").json["drifted"]
    desktop.nvmetune("undo")
    assert (menu.state(), desktop.settings()) == before


def test_the_user_can_switch_profiles_and_that_choice_outlasts_undo(desktop, menu):
    menu.choose("power-saver")
    saving_power = menu.state()
    menu.choose("balanced")
    assert menu.state() != saving_power
    desktop.nvmetune(APPLY)

    menu.choose("power-saver")

    assert menu.state() == saving_power
    desktop.nvmetune("undo")
    assert menu.state() == saving_power


def test_the_daemon_overwrites_nothing_that_was_applied_with_its_hold(desktop, menu):
    before = desktop.settings()

    desktop.nvmetune("apply --only governor,power-daemons,turbo,p-states --yes")

    menu.settle()
    assert desktop.settings()["intel_pstate/no_turbo"] == "1"
    assert not desktop.nvmetune("status --json").json["drifted"]
    desktop.nvmetune("undo")
    menu.settle()
    assert desktop.settings() == before
