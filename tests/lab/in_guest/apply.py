"""Usage: apply.py TUNABLE,VALUE[,SUBJECT]... Sends a plan that no checklist would make."""

import sys

from nvmetune.host import Host
from nvmetune_core.errors import Error
from nvmetune_core.tunables.tunable import Change

with Host().helper() as helper:
    try:
        helper.apply([Change(*words.split(",")) for words in sys.argv[1:]])
    except Error as error:
        sys.exit(str(error))
