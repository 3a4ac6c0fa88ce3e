"""Starts a command, and turns its failure into a sentence and an exit status."""

import contextlib
import errno
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence

from nvmetune.cli import exits
from nvmetune.cli.parser import build_parser
from nvmetune.cli.streams import guarded_streams, harmless, tell
from nvmetune.host import Host
from nvmetune_core.errors import Error, InvalidRequest, cause

_log = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None, host: Host | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # An ASCII locale has no µ.
            stream.reconfigure(errors="replace")
    with guarded_streams() as output:
        status = _run_command(sys.argv[1:] if arguments is None else arguments, host)
        output.flush()
        if output.failure and output.lost_wanted_text:
            why = "it is closed" if output.failure.errno == errno.EBADF else cause(output.failure)
            tell(f"nvmetune: Standard output could not be written: {why}.")
            return max(status, exits.FAILED)
    return status


def _run_command(words: Sequence[str], host: Host | None) -> int:
    options = build_parser(with_run_options="run" in words).parse_args(words)
    if options.verbose:
        _log_to_standard_error()
    # Each command's libraries load only when it runs.
    module, function = options.handler.split(".")
    handler = getattr(importlib.import_module(f"nvmetune.cli.{module}"), function)
    ending = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in ending:
        signal.signal(number, _interrupt)
    try:
        with _host_of(getattr(options, "root", None), host) as chosen:
            status: int = handler(options, chosen)
    except KeyboardInterrupt:
        tell("Interrupted.")
        return exits.INTERRUPTED
    except Error as error:
        _log.debug("The command failed.", exc_info=True)
        tell(f"nvmetune: {error}")
        return exits.BAD_INPUT if isinstance(error, InvalidRequest) else exits.FAILED
    except OSError as error:
        _log.debug("The command failed.", exc_info=True)
        tell(f"nvmetune: {error.filename or 'The system'} gave an error: {cause(error)}.")
        return exits.FAILED
    finally:
        for number in ending:
            signal.signal(number, signal.SIG_DFL)
    return status


@contextlib.contextmanager
def _host_of(root: str | None, host: Host | None) -> Iterator[Host]:
    if root is None:
        yield host or Host()
    elif os.path.isfile(root):
        import tempfile  # Both would slow every other command.

        from nvmetune.bundle.file import unpack

        with tempfile.TemporaryDirectory(prefix="nvmetune-") as folder:
            unpack(root, folder)
            yield Host.from_capture(folder)
    else:
        yield Host.from_capture(root)


def _interrupt(number: int, _: object) -> None:
    if number == signal.SIGHUP:  # The shell and the kernel each send one, and saving must go on.
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


class _HarmlessFormatter(logging.Formatter):
    """A log holds other programs' output, which must not steer the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_HarmlessFormatter("%(asctime)s %(name)s: %(message)s"))
    for package in ("nvmetune", "nvmetune_core"):
        logger = logging.getLogger(package)
        logger.handlers = [handler]
        logger.setLevel(logging.DEBUG)
