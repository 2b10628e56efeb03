"""The `whyforget` command."""

import signal
import sys


def main() -> None:
    # While libraries load, Ctrl-C ends the process at once. Python would print a traceback.
    usual = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from whyforget import cli
    from whyforget.cli.commands import COMMANDS, module_of

    if (name := (sys.argv[1:] or ["serve"])[0]) in COMMANDS:
        module_of(name)
    signal.signal(signal.SIGINT, usual)
    cli.main()


if __name__ == "__main__":
    main()
