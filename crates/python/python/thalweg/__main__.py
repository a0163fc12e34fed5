"""The `thalweg` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # The command handles Ctrl-C itself, or else ends at it as any program does.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # It leaves its threads and its memory to the system.
    os._exit(_native.main(["thalweg", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
