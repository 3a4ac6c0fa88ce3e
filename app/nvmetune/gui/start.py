"""Opens the window."""

import os
import signal
import sys

from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from nvmetune import APP_ID
from nvmetune.gui.loading import load_the_rest
from nvmetune.gui.window import Window
from nvmetune.gui.work import prepare_for_workers
from nvmetune.host import Host

_FAILED = 3
_INTERRUPTED = 130


def show_wizard(host: Host) -> int:
    application = _connect_to_display()
    application.setApplicationName("nvmetune")
    application.setDesktopFileName(APP_ID)
    application.setWindowIcon(QIcon.fromTheme(APP_ID))
    prepare_for_workers(application)
    window = Window(host)
    load_the_rest(window.state)
    window.show()

    def interrupt(*_: object) -> None:
        window.close_now()
        application.exit(_INTERRUPTED)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    # Python handles a signal only while Python code runs.
    heartbeat = QTimer(application, interval=250)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    return application.exec()


def _connect_to_display() -> QApplication:
    """Qt aborts, with a core dump, where it cannot. A sentence serves the user better."""
    complaints: list[str] = []

    def on_message(kind: QtMsgType, _: QMessageLogContext, message: str) -> None:
        if kind != QtMsgType.QtFatalMsg:
            complaints.append(message.strip().rstrip("."))
            return
        reason = (complaints or [message])[0]
        print(
            f"nvmetune: The window cannot open: {reason}. Run it from a desktop session, or unset "
            "DISPLAY and WAYLAND_DISPLAY to run the wizard in this terminal.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(_FAILED)

    qInstallMessageHandler(on_message)
    try:
        return QApplication(["nvmetune"])
    finally:
        qInstallMessageHandler(None)
