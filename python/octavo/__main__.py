"""The octavo command, which a wheel carries beside this file."""

import os
import sys
from pathlib import Path


def main() -> None:
    bundled = Path(__file__).with_name("_octavo")
    # The command calls back into this package to tokenize text.
    os.environ["OCTAVO_PYTHON"] = sys.executable
    os.execvp(bundled if bundled.exists() else "octavo", ["octavo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
