"""Render a template as one offline page. Every value is shown as text, never as markup."""

import base64
import hashlib
import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

# Control characters, the marks that reverse the direction of text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOADER = PackageLoader("decontam_spark.report")


def visible(text: str) -> str:
    """With escapes in place of the characters that could disguise the text around them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: int) -> str:
    return f"{value:,}"


def share(part: float, whole: float) -> str:
    """A little is never shown as none, nor most as all."""
    ratio = part / whole if whole else 0
    if 0 < ratio < 0.0001:
        return "<0.01%"
    return ">99.99%" if 0.9999 < ratio < 1 else f"{ratio:.2%}"


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.95:
            return f"{count:.{0 if unit == 'bytes' else 1}f} {unit}"
        count /= 1000
    return f"{count:,.1f} PB"


def _asset(name: str) -> Markup:
    return Markup(_LOADER.get_source(_environment(), name)[0])


def _allowed(name: str) -> str:
    """The Content-Security-Policy source that admits this asset, inlined, and nothing else."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=number, share=share, size=size)
    environment.globals.update(asset=_asset, allowed=_allowed)
    return environment


def render(template: str, **values: Any) -> str:
    """A template extends base.html, and may set `script` to the name of one script to inline."""
    return visible(_environment().get_template(template).render(values))
