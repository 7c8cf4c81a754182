import sys

from shillscan.cli import main

sys.exit(main())
