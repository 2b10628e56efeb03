"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Is told the share that is done, and what is being done."""
