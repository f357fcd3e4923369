"""How commands print. Users' text is never read as markup."""

import json
from collections.abc import Mapping
from typing import Any

from rich.console import Console

stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(result: Mapping[str, Any]) -> None:
    """Write strict JSON to standard output; a missing number must be None, not NaN."""
    print(json.dumps(result, allow_nan=False))
