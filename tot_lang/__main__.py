import sys

from tot_lang.cli.main import main

sys.exit(main())
