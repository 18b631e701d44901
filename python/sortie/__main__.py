"""The `sortie` command, and `python -m sortie`. It imports nothing that Python has not loaded at its start."""

import os
import sys

RUNTIME = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_runtime")
NODE = os.path.join(RUNTIME, "node")


def main() -> None:
    """Replaces this process, so that signals, the terminal and the exit code are the CLI's own."""
    try:
        os.execv(NODE, [NODE, os.path.join(RUNTIME, "cli.cjs"), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"sortie cannot start its Node runtime, {NODE}: {error.strerror}.\n{REINSTALL}")


REINSTALL = "Install sortie again, from a wheel that was built for this kind of machine."

if __name__ == "__main__":
    main()
