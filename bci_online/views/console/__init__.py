"""The operator console: a local web page, served by a process of its own."""

from bci_online.views.console.link import Console
from bci_online.views.console.process import serve

__all__ = ["Console", "serve"]
