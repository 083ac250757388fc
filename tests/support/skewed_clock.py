"""The real command, with a time of day that is off by the seconds written in a file.

skewed_clock.py FILE ARGUMENT...
"""

import sys
import time
from pathlib import Path

if __name__ == "__main__":
    skew, real = Path(sys.argv.pop(1)), time.time
    time.time = lambda: real() + float(skew.read_text() or 0)

    from parallel_issues.cli.main import main

    main()
