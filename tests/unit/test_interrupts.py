import os
import signal

import pytest

from nvmetune.measure.processes import OwnProcess
from nvmetune_core.fio.process import Launch


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_load_that_is_interrupted_as_it_starts_is_ended(number, tmp_path):
    def interrupt_the_parent():
        (tmp_path / "pid").write_text(str(os.getpid()))
        os.kill(os.getppid(), number)

    before = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            OwnProcess(Launch(["/bin/sleep", "30"], "", prepare=interrupt_the_parent))
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, before)

    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
