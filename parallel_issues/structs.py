"""msgspec's records, with a `replace` whose field names and types mypy checks."""

from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import asdict

if TYPE_CHECKING:
    from dataclasses import replace  # mypy checks the names and types of the changes only for this one
else:
    from msgspec.structs import replace

__all__ = ["Struct", "asdict", "field", "replace"]
