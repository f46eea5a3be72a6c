"""Templates into pages. Everything is escaped, and no template marks anything as safe."""

import json
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode
from zlib import crc32

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from tiebreak.reports import wording
from tiebreak.review.settings import SOLVERS
from tiebreak.web.highlights import anchor, pieces

_SPANS = ((86_400, "day"), (3_600, "hour"), (60, "minute"))
_LABELS = {"human": "A person", "single": "One call", "empty": "The empty-output rule"} | {
    role: f"Solver {role[-1].upper()}" for role in SOLVERS
}


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


@cache
def _static(name: str) -> str:
    """Its address changes with its content, so browsers may keep it for good."""
    content = files("tiebreak.web").joinpath("static", name).read_bytes()
    return f"/static/{name}?v={crc32(content):x}"


def _label(name: str) -> str:
    return _LABELS.get(name) or name[:1].upper() + wording.label(name[1:])


def _percent(share: float | None) -> str:
    return "–" if share is None else wording.percent(share)


def _count(number: int, noun: str = "") -> str:
    return wording.count(number, noun) if noun else f"{number:,}"


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds < 60:
        return "just now"
    size, unit = next(span for span in _SPANS if seconds >= span[0])
    return f"{wording.count(int(seconds // size), unit)} ago"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clip(text: str | None, length: int) -> str:
    return (text or "") if len(text or "") <= length else f"{(text or '')[:length].rstrip()}…"


_templates = Environment(
    loader=PackageLoader("tiebreak.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(anchor=anchor, link=link, pieces=pieces, static=_static, wording=wording)
_templates.filters.update(
    ago=_ago,
    as_text=_as_text,
    clip=_clip,
    counted=_count,
    label=_label,
    money=wording.money,
    percent=_percent,
)
