"""The `whyforget` command."""

import signal


def main() -> None:
    # While libraries load, Ctrl-C ends the process at once. Python would print a traceback.
    usual = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from whyforget import cli

    signal.signal(signal.SIGINT, usual)
    cli.main()


if __name__ == "__main__":
    main()
