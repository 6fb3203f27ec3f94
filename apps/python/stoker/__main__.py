"""The `stoker` command, which a wheel keeps beside this file."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("stoker"), ["stoker", *sys.argv[1:]])


if __name__ == "__main__":
    main()
