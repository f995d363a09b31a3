"""Templates into HTML pages that need no other file."""

import base64
import math
from datetime import date
from pathlib import Path
from typing import Any

import jinja2

from dkt.files import atomic_write


def write_page(path: Path, template: str, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(number=_number, percent=_percent, day=day, png=_png_address)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with atomic_write(path) as partial:
        partial.write_text(templates.get_template(template).render(values), encoding="utf-8")


def _number(value: Any, style: str = ",.0f") -> str:
    missing = value is None or isinstance(value, jinja2.Undefined) or math.isnan(value)
    return "–" if missing else format(value, style).replace("-", "−")


def _percent(share: float) -> str:
    """Rounded down, so that it never seems to pass a threshold."""
    return "–" if math.isnan(share) else f"{math.floor(round(100 * share, 9))}%"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def _png_address(image: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"
