"""The start of the command. It imports nothing until Ctrl-C can be caught."""

import sys


def main() -> None:
    try:
        from bugkata import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
