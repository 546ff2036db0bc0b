import sys

from senone.cli import main

sys.exit(main())
