"""``python -m bci_online`` is the ``bci-online`` command."""

from bci_online.cli.app import main

if __name__ == "__main__":
    main()
