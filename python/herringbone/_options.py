"""Putting the options of the writers into the form that the native writer takes."""

from __future__ import annotations

import sys

from ._errors import InvalidInputError, TypeMismatchError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def for_writing(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options among a function's `locals()`. The native side picks those that it knows."""
    features = arguments.get("features")
    if features is None:
        return arguments
    if isinstance(features, bool):
        return arguments | {"features": None, "detect_media": features}
    if not hasattr(features, "items"):
        raise TypeMismatchError(f"`features` must be a dict of column names to features, or False, not {features!r}")
    from json import dumps

    described = ((name, _describe(feature)) for name, feature in features.items())
    return arguments | {
        "features": [(name, None if feature is None else dumps(feature)) for name, feature in described]
    }


def _describe(feature: object) -> object:
    """A feature in the JSON form of `datasets`."""
    if feature is None or feature is False:
        return None
    if isinstance(feature, str):
        if feature.capitalize() not in ("Image", "Audio", "Video", "Pdf"):
            raise InvalidInputError(f'{feature!r} is no feature; use "Image", "Audio", "Video", "Pdf", None or a dict')
        return {"_type": feature.capitalize()}
    if isinstance(feature, list) and len(feature) == 1 and isinstance(item := _describe(feature[0]), dict):
        return {"_type": "Sequence", "feature": item} if "_type" in item else [item]
    if isinstance(feature, dict):
        return feature if "_type" in feature else {name: _describe(part) for name, part in feature.items()}
    if type(feature).__module__.startswith("datasets."):
        return sys.modules["datasets"].Features({"column": feature}).to_dict()["column"]
    raise TypeMismatchError(f'{feature!r} is no feature; use a name such as "Image", or one from `datasets`')


def arrow_format(format: str) -> str:
    if format not in ("file", "stream"):
        raise InvalidInputError(f'`format` must be "file" or "stream", not {format!r}')
    return format


def bytes_in(size: int | str, argument: str) -> int:
    import re

    if match := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).upper()):
        number, prefix, binary = match.groups()
        if count := int(float(number) * (1024 if binary else 1000) ** " KMGT".index(prefix or " ")):
            return min(count, 2**63)
    raise InvalidInputError(f'`{argument}` must be a number of bytes above 0, or such as "500MB", not {size!r}')
