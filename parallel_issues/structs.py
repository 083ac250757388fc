"""What we use in place of `dataclasses`.

A dataclass compiles six methods when its module is imported, and a run loads a hundred such types. A `Struct` costs
a fiftieth of that. Unlike a dataclass, its class does not hold the fields' defaults.
"""

from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import asdict

if TYPE_CHECKING:
    from dataclasses import replace  # mypy checks the names and types of the changes only for this one
else:
    from msgspec.structs import replace

__all__ = ["Struct", "asdict", "field", "replace"]
