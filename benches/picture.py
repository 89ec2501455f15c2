"""Draws the README's picture: the real program on a scripted model. Usage: picture.py FILE.svg"""

from __future__ import annotations

import itertools
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import pyte

import rig
from agents import ELPIS
from mock import Call, Reply, in_order

COLUMNS, ROWS, WIDTH, HEIGHT = 88, 24, 8.4, 19
COLOURS = {"red": "#f48a86", "green": "#6fcf8b", "cyan": "#5cc8cf", "brown": "#e5b860"}
COLOURS |= {"magenta": "#c9a2f5", "blue": "#82b1ff", "default": "#e4e5e8"}
SOURCE = '''def mean(numbers):
    """The arithmetic mean, or 0.0 of nothing."""
    total = sum(numbers)
    return total / len(numbers)
'''
TEST = "from stats import mean\n\n\ndef test_empty():\n    assert mean([]) == 0.0\n"
FIX = {"path": "stats.py", "old": "/ len(numbers)", "new": "/ len(numbers) if numbers else 0.0"}
RUN = {"command": "pytest -q --tb=no -p no:cacheprovider"}
SCRIPT = [
    Reply("I'll run it first.", (Call("run_terminal_cmd", RUN),), input_tokens=1700),
    Reply(calls=(Call("read_file", {"path": "stats.py"}),), input_tokens=1900),
    Reply("`mean` divides by zero on an empty list.", (Call("edit_file", FIX),), input_tokens=2100),
]


def svg(output: bytes) -> str:
    screen = pyte.Screen(COLUMNS, ROWS)
    # pyte knows no dim text, so blinking stands in for it.
    marked = output.replace(b"\x1b[2m", b"\x1b[5m").replace(b"\x1b[22m", b"\x1b[22;25m")
    styled = rig.NOT_FOR_PYTE.sub(lambda code: code[0] if code[0].endswith(b"m") else b"", marked)
    pyte.ByteStream(screen).feed(styled)
    by_number = dict(zip(pyte.graphics.FG_BG_256, pyte.graphics.FG_ANSI.values(), strict=False))
    parts = []
    for row in range(ROWS):
        cells = [(column, screen.buffer[row][column]) for column in range(COLUMNS)]
        runs = itertools.groupby(cells, lambda cell: cell[1]._replace(data=""))
        for look, run in runs:
            if inked := [(column, cell.data) for column, cell in run if cell.data.strip()]:
                places = " ".join(f"{8 + column * WIDTH:.1f}" for column, _ in inked)
                fill = COLOURS.get(by_number.get(look.fg, look.fg), COLOURS["default"])
                style = ' font-weight="bold"' * (look.bold or look.reverse)
                style += ' opacity=".6"' * look.blink
                text = escape("".join(letter for _, letter in inked))
                top = 26 + row * HEIGHT
                parts.append(f'<text x="{places}" y="{top}" fill="{fill}"{style}>{text}</text>\n')
    size = f'width="{16 + COLUMNS * WIDTH:.0f}" height="{22 + ROWS * HEIGHT}"'
    font = 'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14"'
    frame = f'<rect {size} rx="8" fill="#17181b"/>\n'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{frame}{"".join(parts)}</svg>\n'


def main() -> None:
    rig.COLUMNS, rig.ROWS = COLUMNS, ROWS
    with rig.new_site(ELPIS) as site:
        (site.workspace / "stats.py").write_text(SOURCE)
        (site.workspace / "test_stats.py").write_text(TEST)
        site.env |= {
            "CHAT_MODEL": "scripted",
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        }
        site.play(in_order(SCRIPT))
        with site.interactive(
            "--allow", "run_terminal_cmd(pytest *)", "fix the failing test"
        ) as ui:
            ui.until(lambda: "y approve" in ui.text(), "the dialog")
            Path(sys.argv[1]).write_text(svg(bytes(ui.output)))


if __name__ == "__main__":
    main()
