"""Bar charts as small SVG files. Each panel has a linear scale of its own that starts at zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from harness.report import number

_COLUMNS = 2
_PANEL_WIDTH = 410
_NAME_WIDTH = 138
_BAR_WIDTH_MAX = 180
_ROW_HEIGHT = 20
_MARGIN = 14
# The background is its own, so that it reads on a dark page too.
_STYLE = "text{font:12px sans-serif;fill:#24292f}.title{font-weight:bold}.ours{fill:#0b6bcb}.peer{fill:#a9b1ba}"


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    is_ours: bool


@dataclass(frozen=True)
class Panel:
    title: str
    bars: Sequence[Bar]


def _panel(panel: Panel, left: int, top: int) -> list[str]:
    shapes = [f'<text class="title" x="{left}" y="{top + 12}">{escape(panel.title)}</text>']
    longest = max((bar.value for bar in panel.bars), default=0) or 1
    for row, bar in enumerate(panel.bars, 1):
        x, y = left + _NAME_WIDTH, top + row * _ROW_HEIGHT
        width = max(1, round(bar.value / longest * _BAR_WIDTH_MAX))
        shapes += [
            f'<text x="{x - 6}" y="{y + 12}" text-anchor="end">{escape(bar.name)}</text>',
            f'<rect class="{"ours" if bar.is_ours else "peer"}" x="{x}" y="{y}" width="{width}" height="15"/>',
            f'<text x="{x + width + 5}" y="{y + 12}">{number(bar.value)}</text>',
        ]
    return shapes


def draw(panels: Sequence[Panel]) -> str:
    shapes, top = [], _MARGIN
    for first in range(0, len(panels), _COLUMNS):
        row = panels[first : first + _COLUMNS]
        for column, panel in enumerate(row):
            shapes += _panel(panel, _MARGIN + column * _PANEL_WIDTH, top)
        top += (1 + max(len(panel.bars) for panel in row)) * _ROW_HEIGHT + _MARGIN
    width = _MARGIN + _COLUMNS * _PANEL_WIDTH
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}">'
    background = f'<rect width="{width}" height="{top}" rx="6" fill="#fff"/>'
    return "\n".join([opening, f"<style>{_STYLE}</style>", background, *shapes, "</svg>\n"])
