"""Write link/order.txt, the list of the functions that everyday use runs, for x86-64 Linux.

    python layout.py BINARY MAP

The kernel maps a program's code 64 KiB at a time. Scattered, these functions bring in most of the
binary; build.rs has the linker put them side by side. BINARY is a release build, and MAP is its
linker's map. benches/README.md has the command that makes both.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from agents import ELPIS
from mock import Call, Reply, in_order
from rig import END, Site, await_prompt, finish, isolate, new_site, submit

HERE = Path(__file__).resolve().parent
ORDER = HERE.parent / "link" / "order.txt"
BREAKPOINT = 0xCC
MAP_LINE = re.compile(r" *(\w+) +\w+ +(\w+) +\d+ +\S.*:\((\.text\.\S+)\)")
ANSWER = f"""\
## What changed

`add` subtracted. It **adds** now:

```python
def add(a, b):
    return a + b  # the sum
```

1. The check passes.
2. Nothing else was touched.

{END}
"""
WORK = (
    Reply("I will look.", (Call("read_file", {"path": "calc.py"}),)),
    Reply(calls=(Call("grep_search", {"pattern": "def add"}),)),
    Reply(calls=(Call("edit_file", {"path": "calc.py", "old": "a - b", "new": "a + b"}),)),
    ELPIS.shell("git diff | head -20"),
    ELPIS.shell("sed -i 's/a + b/a - b/' calc.py && echo 1 passed"),
    Reply(ANSWER, rate=200),
)


def start(site: Site) -> None:
    """Open the terminal front end, type, and wait. The second time, the home has been used."""
    for _ in range(2):
        with site.interactive() as terminal:
            await_prompt(terminal)
            terminal.run_for(5)


def question(site: Site) -> None:
    """Ask for a plain answer, headless."""
    with site.headless(ELPIS.headless, "what is this?") as process:
        finish(site, process, 120)


def commands(site: Site) -> None:
    """Have commands run, headless."""
    site.play(in_order([ELPIS.shell("ls -l"), ELPIS.shell("seq 3000 | tee numbers")]))
    question(site)


def turn(site: Site) -> None:
    """Have a fault mended in the terminal."""
    site.play(in_order(WORK))
    with site.interactive("--approve", "all") as terminal:
        await_prompt(terminal)
        submit(site, terminal)
        terminal.until(lambda: END.encode() in terminal.output, "answer", 120)
        terminal.run_for(2)


# What keepers run is the first group. Each of these makes one of what the earlier did not run.
USES: tuple[Callable[[Site], None], ...] = (start, question, commands, turn)


def functions(linker_map: Path) -> dict[int, str]:
    """The address of each function, and the pattern of its section."""
    found = {}
    for line in linker_map.read_text().splitlines():
        if (match := MAP_LINE.fullmatch(line)) and int(match[2], 16):
            found[int(match[1], 16)] = pattern(match[3])
    return found


def set_traps(image: bytearray, addresses: list[int]) -> dict[int, int]:
    """Put a breakpoint at each address of an ELF image, and return the bytes that were there."""
    (headers,) = struct.unpack_from("<Q", image, 0x20)
    size, count = struct.unpack_from("<HH", image, 0x36)
    replaced = {}
    for index in range(count):
        kind, _, offset, first, _, length = struct.unpack_from(
            "<IIQQQQ", image, headers + index * size
        )
        for address in addresses:
            if kind == 1 and first <= address < first + length:
                replaced[address] = image[offset + address - first]
                image[offset + address - first] = BREAKPOINT
    return replaced


def pattern(section: str) -> str:
    """A section's name, with a star for each part that differs from build to build."""
    name = re.sub(r"\.llvm\.\d+$", "", section)
    name = re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name)
    if "._R" in name:
        return re.sub(r"Cs[0-9a-zA-Z]{9,11}_", "Cs*_", name) + "*"
    return name


def write_order(groups: list[set[str]]) -> None:
    """Each name goes in the first group that has it."""
    paragraphs = []
    listed: set[str] = set()
    for group in groups:
        paragraphs.append("\n".join(sorted(group - listed)))
        listed |= group
    ORDER.write_text("\n\n".join(paragraphs) + "\n")
    print(f"{len(listed)} names are in {ORDER}")


def main(binary: str, linker_map: str) -> None:
    isolate()
    sections = functions(Path(linker_map))
    image = bytearray(Path(binary).read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        traps, entered, trapped, starter = (Path(folder, name) for name in ("t", "e", "elpis", "s"))
        traps.write_text(json.dumps(set_traps(image, list(sections))))
        trapped.write_bytes(image)
        trapped.chmod(0o700)
        words = (sys.executable, HERE / "tracer.py", traps, entered, trapped)
        starter.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        starter.chmod(0o700)
        os.environ[ELPIS.program] = str(starter)

        by_keepers: set[str] = set()
        groups = [by_keepers]
        with new_site(ELPIS) as site:
            for use in USES:
                use(site)
                groups.append(set())
                for line in entered.read_text().splitlines():
                    address, _, argument = line.partition(" ")
                    group = by_keepers if argument == "__keep" else groups[-1]
                    group.add(sections[int(address)])
    write_order(groups)


if __name__ == "__main__":
    main(*sys.argv[1:])
