"""Draws the README's picture: the real program on a scripted model. Usage: picture.py FILE.svg"""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import pyte
from pyte.screens import Char

import rig
from agents import ELPIS
from mock import Call, Reply, in_order

COLUMNS, ROWS = 96, 28
WIDTH, HEIGHT, BASELINE, MARGIN = 8.4, 19, 14, 10
# The path of each piece of a frame, from the middle of its cell.
STROKES = {
    "─": "m-4.2 0h8.4",
    "│": "m0-9.5v19",
    "╭": "m4.2 0q-4.2 0-4.2 4.2v5.3",
    "╮": "m-4.2 0q4.2 0 4.2 4.2v5.3",
    "╰": "m4.2 0q-4.2 0-4.2-4.2v-5.3",
    "╯": "m-4.2 0q4.2 0 4.2-4.2v-5.3",
}
COLOURS = {"red": "#f48a86", "green": "#6fcf8b", "cyan": "#5cc8cf", "brown": "#e5b860"}
COLOURS |= {"magenta": "#c9a2f5", "blue": "#82b1ff", "default": "#e4e5e8"}
SOURCE = '''def mean(numbers):
    """The arithmetic mean, or 0.0 of nothing."""
    total = sum(numbers)
    return total / len(numbers)
'''
TEST = "from stats import mean\n\n\ndef test_empty():\n    assert mean([]) == 0.0\n"
FIX = {"path": "stats.py", "old": "/ len(numbers)", "new": "/ len(numbers) if numbers else 0.0"}
RUN = Call("run_terminal_cmd", {"command": "pytest -q | tail -2"})
READS = tuple(Call("read_file", {"path": path}) for path in ("stats.py", "test_stats.py"))
SCRIPT = [
    Reply(calls=(RUN,), input_tokens=1700),
    Reply(calls=READS, input_tokens=1900),
    Reply(calls=(Call("edit_file", FIX),), input_tokens=2100),
    Reply(calls=(RUN,), input_tokens=2300),
    Reply("`mean` divided by zero on an empty list. It returns 0.0 now.", input_tokens=2400),
]


def emulate(output: bytes) -> pyte.Screen:
    def for_pyte(code: re.Match[bytes]) -> bytes:
        if not code[0].endswith(b"m"):
            return b""
        # pyte knows no dim text, so blinking stands in for it.
        return {b"\x1b[2m": b"\x1b[5m", b"\x1b[22m": b"\x1b[22;25m"}.get(code[0], code[0])

    screen = pyte.Screen(COLUMNS, ROWS)
    pyte.ByteStream(screen).feed(rig.NOT_FOR_PYTE.sub(for_pyte, output))
    return screen


def left(column: float) -> str:
    return f"{MARGIN + column * WIDTH:.1f}"


def backgrounds(cells: list[Char], top: int) -> Iterator[str]:
    column = 0
    for colour, run in itertools.groupby(cell.bg for cell in cells):
        length = len(list(run))
        if colour != "default":
            size = f'width="{length * WIDTH:.1f}" height="{HEIGHT}"'
            yield f'<rect x="{left(column)}" y="{top}" {size} fill="#{colour}"/>\n'
        column += length


def letters(cells: list[Char], top: int) -> Iterator[str]:
    by_number = dict(zip(pyte.graphics.FG_BG_256, pyte.graphics.FG_ANSI.values(), strict=False))
    for look, run in itertools.groupby(enumerate(cells), lambda cell: cell[1]._replace(data="")):
        inked = [(column, cell.data) for column, cell in run if cell.data.strip()]
        if not inked:
            continue
        fill = COLOURS.get(by_number.get(look.fg, look.fg), COLOURS["default"])
        faint = ' opacity=".6"' * look.blink
        # Fonts leave gaps between the pieces of a frame, so those are drawn as lines.
        strokes = [
            f"M{left(column + 0.5)} {top + HEIGHT / 2}{STROKES[letter]}"
            for column, letter in inked
            if letter in STROKES
        ]
        if strokes:
            yield f'<path d="{"".join(strokes)}" fill="none" stroke="{fill}"{faint}/>\n'
        if words := [(column, letter) for column, letter in inked if letter not in STROKES]:
            places = " ".join(left(column) for column, _ in words)
            style = ' font-weight="bold"' * look.bold + faint
            text = escape("".join(letter for _, letter in words))
            yield f'<text x="{places}" y="{top + BASELINE}" fill="{fill}"{style}>{text}</text>\n'


def svg(screen: pyte.Screen) -> str:
    parts: list[str] = []
    for row in range(ROWS):
        cells = [screen.buffer[row][column] for column in range(COLUMNS)]
        top = MARGIN + row * HEIGHT
        parts += [*backgrounds(cells, top), *letters(cells, top)]
    size = f'width="{2 * MARGIN + COLUMNS * WIDTH:.0f}" height="{2 * MARGIN + ROWS * HEIGHT}"'
    font = 'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14"'
    frame = f'<rect {size} rx="8" fill="#17181b"/>\n'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{frame}{"".join(parts)}</svg>\n'


def main() -> None:
    rig.COLUMNS, rig.ROWS = COLUMNS, ROWS
    with rig.new_site(ELPIS) as site:
        site.workspace = site.workspace.rename(site.root / "stats")
        (site.workspace / "stats.py").write_text(SOURCE)
        (site.workspace / "test_stats.py").write_text(TEST)
        site.env |= {
            "CHAT_MODEL": "scripted",
            "CHAT_CONTEXT_WINDOW": "200000",
            "CHAT_PRICE": "3,0.3,15",
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": "-p no:cacheprovider",
        }
        site.play(in_order(SCRIPT))
        flags = ["--approve", "edits", "--allow", "run_terminal_cmd(pytest *)"]
        with site.interactive(*flags, "fix the failing test") as ui:
            ui.until(lambda: "passed after the last change" in ui.text(), "verdict")
            ui.run_for(1)
            Path(sys.argv[1]).write_text(svg(emulate(bytes(ui.output))))


if __name__ == "__main__":
    main()
