import sys

from nvmetune.cli.main import main

sys.exit(main())
