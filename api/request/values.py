"""Small readers of keywords, shared by the parts of a request."""

from typing import Any

from bayescurve.inputs import LARGEST, positive
from bayescurve.models.errors import InputError
from bayescurve.options import OPTIONS


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def is_default(name: str, value: Any) -> bool:
    default = OPTIONS[name].default
    return value is default or (isinstance(value, str) and value == default)


def refuse(conflicts: dict[str, Any]) -> None:
    for message, found in conflicts.items():
        if found:
            raise InputError(message)


def precision(value: Any, name: str) -> float | None:
    if value is None:
        return None
    if not 1 / LARGEST <= positive(value, name) <= LARGEST:
        raise InputError(f"{name} must lie between {1 / LARGEST:g} and {LARGEST:g}, not {value!r}")
    return positive(value, name)
