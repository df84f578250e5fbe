import sys

from priorfolio.cli.app import main

sys.exit(main())
