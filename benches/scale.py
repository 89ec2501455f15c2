"""Measure how elpis copes with size, through its real binary and a scripted model server.

Each figure stands beside a reference taken in the same run. The two take turns, so that the
machine's load weighs on both alike. Timings are medians. A step is the time from releasing the
model's reply to the arrival of the next request.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import queue
import random
import shutil
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from agents import ELPIS, cache_dir
from mock import Call, Reply, Request, in_order, pieces
from rig import (
    END,
    Failed,
    Site,
    await_prompt,
    commit_all,
    cpu,
    finish,
    isolate,
    memory,
    new_site,
    now,
    submit,
    table,
)

MIB = 1 << 20
SIZES = (50_000, 5_000)
NEEDLE = "rare_needle"  # In one generated file of every 1,000.
PATIENCE = 150  # Seconds for one step or command.


@dataclass(frozen=True)
class Row:
    name: str
    elpis: float
    reference: float
    against: str

    @property
    def ratio(self) -> float | None:
        return self.elpis / self.reference if self.reference > 0 else None


def interleave(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """The median of each trial. They take turns, and a first round is discarded."""
    samples = [[trial() for trial in trials] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:], strict=True)]


def run(site: Site, *command: str) -> bytes:
    """The output of a command that runs in the workspace and must succeed."""
    done = subprocess.run(
        command,
        cwd=site.workspace,
        env=site.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE,
        check=False,
    )
    if done.returncode:
        raise Failed(f"{' '.join(command)}: exit {done.returncode}: {done.stderr[-400:]!r}")
    return done.stdout


def run_ms(site: Site, *command: str) -> float:
    started = now()
    run(site, *command)
    return (now() - started) * 1e3


def launch_ms(site: Site, *flags: str) -> float:
    """From the spawn of the terminal UI until it draws a typed character."""
    with site.interactive(*flags) as terminal:
        await_prompt(terminal)
        return (now() - terminal.started) * 1e3


class Turn:
    """A headless turn in lockstep: each request waits until `step` supplies its reply."""

    def __init__(
        self,
        site: Site,
        process: subprocess.Popen[bytes],
        requests: queue.Queue[Request],
        replies: queue.Queue[Reply],
    ) -> None:
        self.site, self.process = site, process
        self._requests, self._replies = requests, replies
        self.steps = self.summaries = 0
        self.request = self._next_request()

    def _next_request(self) -> Request:
        deadline = now() + PATIENCE
        while now() < deadline and self.process.poll() is None:
            with suppress(queue.Empty):
                return self._requests.get(timeout=0.5)
        raise Failed(f"no request after step {self.steps}: {self.site.output()[-400:]}")

    def step(self, reply: Reply, expected: str) -> float:
        """Milliseconds for one step, whose last tool result must hold `expected`."""
        mock = self.site.mock
        self.summaries += len(mock.requests) - len(mock.main)
        mock.requests.clear()  # A thousand of them would fill the memory.
        self.steps += 1
        started = now()
        self._replies.put(replace(reply, input_tokens=len(self.request.raw) // 4))
        self.request = self._next_request()
        results = [m["content"] for m in self.request.body["messages"] if m["role"] == "tool"]
        if expected not in (result := str(results[-1:])):
            raise Failed(f"no {expected!r} in the result of step {self.steps}: {result[-400:]}")
        return (self.request.arrived - started) * 1e3

    def command(self, command: str = "touch -c none") -> float:
        """A shell step. The number proves that it ran, and keeps it from looking like a loop."""
        numbered = f"{command} && printf %s-done {self.steps}"
        return self.step(ELPIS.shell(numbered), f"{self.steps}-done")

    def end(self, answer: str) -> None:
        self._replies.put(Reply(answer))
        finish(self.site, self.process, PATIENCE)

    def memory_mib(self, key: str) -> float:
        return memory("status", key, self.process.pid)

    def stored_mib(self) -> float:
        """The files in its home, open and unlinked ones too, but not git's packs that it holds."""
        home = self.site.root / "home"
        held = Path(f"/proc/{self.process.pid}/fd").iterdir()
        paths = [*home.rglob("*"), *(fd for fd in held if fd.readlink().is_relative_to(home))]
        sizes = {path.stat().st_ino: path.stat().st_size for path in paths if path.is_file()}
        return sum(sizes.values()) / MIB


@contextmanager
def new_turn(*flags: str, workspace: Path | None = None) -> Iterator[Turn]:
    """A turn on a site of its own, with a 128k window and true usage figures."""
    requests, replies = queue.Queue[Request](), queue.Queue[Reply]()

    def script(request: Request) -> Reply:
        requests.put(request)
        return replies.get()

    with new_site(ELPIS, workspace) as site:
        site.env["CHAT_CONTEXT_WINDOW"] = "128000"
        site.play(script)
        with site.headless([*ELPIS.headless, "--max-steps", "10000", *flags], "go on") as process:
            yield Turn(site, process, requests, replies)


def generated(count: int) -> Path:
    """A cached git repository of `count` source files of about 1 KB, 25 to a folder."""
    folder = cache_dir() / f"files-{count}"
    if folder.is_dir():
        return folder
    print(f"generating {folder}", file=sys.stderr)
    chance = random.Random(count)
    with new_site(ELPIS) as site:
        staged = site.root / "staged"
        for n in range(count):
            path = staged / f"crate{n // 1000}" / f"module{n // 25}" / f"file{n}.rs"
            path.parent.mkdir(parents=True, exist_ok=True)
            lines = [
                f"fn item_{n}_{i}() -> u32 {{ {chance.getrandbits(32)} }}\n" for i in range(25)
            ]
            path.write_text("".join(lines) + ("" if n % 1000 else f"// {NEEDLE}\n"))
        commit_all(staged, site.env)
        staged.rename(folder)
    return folder


def tracking() -> Iterator[Row]:
    """What change tracking adds to a command, on generated repositories.

    `added_ms`: the step of a command that changes nothing, once warm, less the same step in a
    repository of one file. `first_command_ms`: that step when the model asks for it at once.
    `stored_mib`: what elpis has on disk after all the commands. `launch_ms`: until the UI echoes.
    """
    for count in SIZES:
        folder = generated(count)
        with new_turn() as small:
            first_small = small.command()
            with new_turn(workspace=folder) as large:
                first = large.command()
                status = partial(run_ms, large.site, "git", "status")
                step, base, git = interleave(15, large.command, small.command, status)
                stored = large.stored_mib()
        with new_site(ELPIS, folder) as site, new_site(ELPIS) as other:
            launch, launch_small = interleave(
                9, partial(launch_ms, site), partial(launch_ms, other)
            )
        content = sum(path.stat().st_size for path in folder.glob("crate*/*/*")) / MIB
        yield Row(f"{count}.added_ms", step - base, git, "git status")
        yield Row(f"{count}.first_command_ms", first - first_small, git, "git status")
        yield Row(f"{count}.stored_mib", stored, content, "the files")
        yield Row(f"{count}.launch_ms", launch, launch_small, "one file")


def beside_dependencies() -> Iterator[Row]:
    """`added_ms` of `tracking` on 50,000 files, beside an ignored `node_modules` of 50,000 more."""
    folder = cache_dir() / "files-beside-dependencies"
    if not folder.is_dir():
        shutil.copytree(generated(SIZES[0]), folder)
        shutil.copytree(generated(SIZES[0]), folder / "node_modules", ignore=lambda *_: [".git"])
        (folder / ".gitignore").write_text("node_modules/\n")
    with new_turn() as small, new_turn(workspace=folder) as large:
        status = partial(run_ms, large.site, "git", "status")
        step, base, git = interleave(15, large.command, small.command, status)
    yield Row("added_ms", step - base, git, "git status")


@dataclass(frozen=True)
class Cost:
    ms: float
    peak_mib: float


def in_terminal(site: Site, command: str, shown: str, done: str | None) -> Cost:
    """A slash command in a resumed session, with a yes to its dialog if there is a `done`."""
    with site.interactive("--continue") as terminal:
        terminal.until(lambda: END in terminal.text(), "history")
        started = now()
        terminal.type(f"{command} \r")
        terminal.until(lambda: shown in terminal.text(), command, PATIENCE)
        if done:
            mark = len(terminal.output)
            terminal.type("y")
            terminal.until(lambda: done.encode() in terminal.output[mark:], done, PATIENCE)
        return Cost((now() - started) * 1e3, memory("status", "VmHWM"))


def undo() -> Iterator[Row]:
    """`/diff`, `/undo` and `/redo` in the terminal, of one command that copied in 50,000 files."""
    steps = {
        "diff": ("/diff", "Changes of this session", None),
        "undo": ("/undo", "[x]", "Removed:"),
        "redo": ("/redo", "[x]", "Redone:"),
    }
    costs: dict[tuple[str, int], Cost] = {}
    for count in SIZES:
        with new_turn() as turn:
            turn.command(f"cp -r {generated(count)}/crate* .")
            turn.end(END)
            for name, step in steps.items():
                os.sync()  # A file that has not reached the disk yet is far quicker to remove.
                costs[name, count] = in_terminal(turn.site, *step)
    for name in steps:
        large, small = (costs[name, count] for count in SIZES)
        yield Row(f"{name}.ms", large.ms, small.ms, "5,000 files")
        yield Row(f"{name}.peak_rss_mib", large.peak_mib, small.peak_mib, "5,000 files")


def versions() -> Iterator[Row]:
    """What a hundred commands store, each of which adds a row to an 11 MiB SQLite file."""
    insert = "import sqlite3; db = sqlite3.connect('data.db'); db.execute('{}'); db.commit()"
    with new_turn("--sandbox", "off") as turn:
        path = turn.site.workspace / "data.db"
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("CREATE TABLE t (data)")
            db.executemany("INSERT INTO t VALUES (randomblob(1000))", [()] * 11_000)
        command = (
            f'{sys.executable} -c "{insert.format("INSERT INTO t VALUES (randomblob(1000))")}"'
        )
        for _ in range(100):
            turn.command(command)
        turn.end(END)
        home = turn.site.root / "home"
        stored = sum(file.stat().st_size for file in home.rglob("*") if file.is_file())
        yield Row("stored_mib", stored / MIB, path.stat().st_size / MIB, "the file")


def grep() -> Iterator[Row]:
    """The whole step of a `grep_search` for a rare pattern, which has to read every file."""

    def search(turn: Turn) -> float:
        query = rf"{NEEDLE}\w{{0,{turn.steps + 1}}}"  # Never the same call twice.
        return turn.step(Reply(calls=(Call("grep_search", {"query": query}),)), NEEDLE)

    for count in SIZES:
        with new_turn(workspace=generated(count)) as turn:
            turn.command()  # Waits for change tracking's first scan, which would compete.
            rg = partial(run_ms, turn.site, "rg", "-n", rf"{NEEDLE}\w{{0,9}}", ".")
            ours, theirs = interleave(9, partial(search, turn), rg)
        yield Row(f"{count}.ms", ours, theirs, "rg")


def flood() -> Iterator[Row]:
    """How far a command that prints 1 GB, in lines of 80 bytes, raises elpis's peak RSS."""
    command = f"yes {'x' * 79} | head -c 1000000000"
    with new_turn() as turn:
        turn.command()
        before = turn.memory_mib("VmHWM")
        took = turn.command(command)
        added = turn.memory_mib("VmHWM") - before
        piped = run_ms(turn.site, "bash", "-c", f"{command} | cat >/dev/null")
    yield Row("added_mib", added, before, "the peak before")
    yield Row("ms", took, piped, "a pipe to cat")


def sandbox() -> Iterator[Row]:
    """A command's step by default less its step under `--sandbox off`.

    The reference is what bubblewrap adds to the same command, with a read-only root, a writable
    workspace and every namespace unshared.
    """
    with new_turn() as on, new_turn("--sandbox", "off") as off:
        workspace, shell = str(on.site.workspace), ("bash", "-c", "touch -c none")
        bwrap = ("bwrap", "--ro-bind", "/", "/", "--bind", workspace, workspace, "--unshare-all")
        confined, free, wrapped, bare = interleave(
            60,
            on.command,
            off.command,
            partial(run_ms, on.site, *bwrap, *shell),
            partial(run_ms, on.site, *shell),
        )
    yield Row("added_ms", confined - free, wrapped - bare, "bwrap")
    yield Row("step_ms", confined, free, "--sandbox off")


def imports() -> Iterator[Row]:
    """The UI's first frame with 50 skills, 20 commands and 20 rules in `.claude`, against none."""
    names = [f"skills/skill-{n}/SKILL.md" for n in range(50)]
    names += [f"{folder}/{folder}-{n}.md" for folder in ("commands", "rules") for n in range(20)]
    body = "Do the next step, and check what came of it.\n" * 40
    with new_site(ELPIS) as full, new_site(ELPIS) as empty:
        for name in names:
            path = full.workspace / ".claude" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"---\ndescription: What {name} is for\n---\n{body}")
        with full.interactive() as terminal:
            terminal.until(lambda: b"Loaded" in terminal.output, "line of what was loaded")
        loaded, bare = interleave(30, partial(launch_ms, full), partial(launch_ms, empty))
    yield Row("first_frame_ms", loaded, bare, "no such files")


def explorers() -> Iterator[Row]:
    """Eight explorers against one, in a repository of 5,000 files.

    Each makes five requests to a model that takes 200 ms for one. The time is that of the parent's
    step, and the memory is elpis's peak RSS once that step is over.
    """
    peaks: dict[int, list[float]] = {1: [], 8: []}

    def trial(count: int) -> float:
        arrivals: list[float] = []

        def script(request: Request) -> Reply:
            messages = request.body["messages"]
            taken = sum(message["role"] == "tool" for message in messages)
            if "You are a subagent" in messages[0]["content"]:
                time.sleep(0.2)
                read = Call("read_file", {"path": f"crate0/module0/file{taken}.rs"})
                return Reply(calls=(read,)) if taken < 4 else Reply("See file0.rs:1-25.")
            arrivals.append(request.arrived)
            if not taken:
                return Reply(calls=(Call("delegate", {"task": "find item_0"}),) * count)
            peaks[count].append(memory("status", "VmHWM", process.pid))
            return Reply(END)

        with new_site(ELPIS, generated(SIZES[1])) as site:
            site.play(script)
            with site.headless(ELPIS.headless, "go on") as process:
                finish(site, process, PATIENCE)
            if len(site.mock.main) != 2 + 5 * count:
                raise Failed(f"{len(site.mock.main)} requests: {site.output()[-400:]}")
        return (arrivals[1] - arrivals[0]) * 1e3

    eight, one = interleave(7, partial(trial, 8), partial(trial, 1))
    peak_of_eight, peak_of_one = statistics.median(peaks[8]), statistics.median(peaks[1])
    yield Row("ms", eight, one, "one explorer")
    yield Row("added_mib_each", (peak_of_eight - peak_of_one) / 7, peak_of_one, "the peak with one")


def serve_download(listener: socket.socket, mib: int) -> None:
    """Answers every request with this many MiB, until the listener closes."""
    block = bytes(MIB)
    with suppress(OSError):
        while True:
            with listener.accept()[0] as client:
                client.recv(1 << 16)
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (mib * MIB))
                for _ in range(mib):
                    client.sendall(block)


def proxy() -> Iterator[Row]:
    """The speed of a download on loopback, through the proxy's tunnel and with `--network`."""
    mib = 1024
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_download, args=(listener, mib), daemon=True).start()
        address = f"localhost:{listener.getsockname()[1]}"
        fetch = f"curl -fsSp --noproxy '' -o /dev/null http://{address}/"
        with new_turn("--allow", f"network({address})") as by_host, new_turn("--network") as whole:
            proxied, direct = interleave(
                7, partial(by_host.command, fetch), partial(whole.command, fetch)
            )
    yield Row("mib_per_s", mib * 1e3 / proxied, mib * 1e3 / direct, "--network")


def resume() -> Iterator[Row]:
    """Opening a session of 10,000 entries: 200 replies that read 49 lines of a file each.

    `page_*`: the same session in Chromium, until it is drawn and for each key, if `node` is there.
    `prompt_ms`: until the UI echoes. `history_ms`: until it draws the end of the last answer.
    The reference for both is the echo in an empty session.
    """
    flags = ("--session", "long")

    def history_ms(site: Site) -> float:
        with site.interactive(*flags) as terminal:
            terminal.until(lambda: END.encode() in terminal.output, "history")
            return (now() - terminal.started) * 1e3

    def page_ms(site: Site) -> dict[str, float]:
        with site.headless(["ui", "--no-open", *flags]):
            while "\n" not in site.output():
                time.sleep(0.01)
            script = ["node", str(Path(__file__).with_name("page.js")), site.output().split()[0]]
            timings: dict[str, float] = json.loads(subprocess.check_output(script))
            return timings

    with new_turn(*flags) as turn, new_site(ELPIS) as empty:
        site = turn.site
        numbers = range(1, 200 * 49 + 1)
        (site.workspace / "lines.txt").write_text("".join(f"line {n}\n" for n in numbers))
        reads = [Call("read_file", {"path": "lines.txt", "offset": n, "limit": 1}) for n in numbers]
        for last in numbers[48::49]:
            calls = tuple(reads[last - 49 : last])
            turn.step(Reply(f"Reading up to **line {last}**.", calls), f"line {last}")
        turn.end(f"All read. {END}")
        prompt, history, reference = interleave(
            9,
            partial(launch_ms, site, *flags),
            partial(history_ms, site),
            partial(launch_ms, empty, "--session", "empty"),
        )
        long, short = (page_ms(site), page_ms(empty)) if shutil.which("node") else ({}, {})
    for name in long:
        yield Row(f"page_{name}_ms", long[name], short[name], "an empty session")
    yield Row("prompt_ms", prompt, reference, "an empty session")
    yield Row("history_ms", history, reference, "an empty session")


def flat() -> Iterator[Row]:
    """Steps 951 to 1,050 of one turn against steps 51 to 150 of another, at 8 KB of output each.

    A hundred steps span more than one filling of the window. Memory and requests are at their
    largest over those steps. `summaries` counts the requests without tools up to their end.
    """

    def step(turn: Turn) -> tuple[float, float, float]:
        line = f"step {turn.steps:04} line %03g ".ljust(80, "x")
        took = turn.command(f"seq -f '{line}' 100")
        return took, turn.memory_mib("VmRSS"), len(turn.request.raw) / 1e3

    with new_turn() as late, new_turn() as early:
        for turn, steps in ((late, 950), (early, 50)):
            for _ in range(steps):
                step(turn)
        samples = [step(late) + step(early) for _ in range(100)]
    took, rss, sent, early_took, early_rss, early_sent = zip(*samples, strict=True)
    yield Row("step_ms", statistics.median(took), statistics.median(early_took), "step 100")
    yield Row("rss_mib", max(rss), max(early_rss), "step 100")
    yield Row("request_kb", max(sent), max(early_sent), "step 100")
    yield Row("summaries", late.summaries, early.summaries, "step 100")


def code_block() -> Iterator[Row]:
    """The UI's CPU time for each token of 5,000 lines of Rust, at two rates of tokens a second.

    They come as one fenced block, and for reference as blocks of 20 lines. At the higher rate some
    short blocks pass between two frames, and are never highlighted.
    """
    lines = [f'let v{n} = f("a", {n});\n' for n in range(5000)]

    def cost(length: int, rate: int) -> float:
        blocks = ("".join(lines[at : at + length]) for at in range(0, len(lines), length))
        answer = "".join(f"```rust\n{block}```\n\n" for block in blocks) + f"{END}\n"
        with new_site(ELPIS) as site, site.interactive() as terminal:
            site.play(in_order([Reply(answer, rate=rate)]))
            await_prompt(terminal)
            before = cpu()
            submit(site, terminal)
            while END.encode() not in terminal.pump(0.1):
                if now() - terminal.started > PATIENCE:
                    raise Failed(f"the end of the answer was not drawn in {PATIENCE} s")
            terminal.run_for(0.2)
            return (cpu() - before) * 1e6 / len(pieces(answer))

    for rate in (2_000, 10_000):
        yield Row(f"{rate}.cpu_us_a_token", cost(len(lines), rate), cost(20, rate), "short blocks")


def linear() -> Iterator[Row]:
    """CPU time of a whole run on ten times the usual input, less that of a run on next to none."""

    def reply(kind: str, text: str) -> Reply:
        calls = {
            "edit": Call("edit_file", {"path": "code.py", "old": "last = 0", "new": "last = 1"}),
            "write": Call("create_file", {"path": "new.py", "content": text}),
            "output": Call(
                "run_terminal_cmd", {"command": "for n in {1..50}; do cat code.py; done"}
            ),
        }
        return Reply(calls=(calls[kind],)) if kind in calls else Reply(text * (kind == "answer"))

    def cost(kind: str, lines: int) -> float:
        text = "".join(f"value_{n} = compute({n})\n" for n in range(lines)) + "last = 0\n"
        with new_site(ELPIS) as site:
            site.env["CHAT_CONTEXT_WINDOW"] = "10m"
            (site.workspace / ("AGENTS.md" if kind == "instructions" else "code.py")).write_text(
                text
            )
            site.play(in_order([reply(kind, text)]))
            before = cpu()
            with site.headless(ELPIS.headless, "go on") as process:
                finish(site, process, PATIENCE)
                return (cpu() - before) * 1e3

    for kind in ("answer", "edit", "write", "output", "instructions"):
        sizes = (partial(cost, kind, lines) for lines in (30_000, 3_000, 1))
        large, usual, none = interleave(5, *sizes)
        yield Row(f"{kind}_ms", large - none, usual - none, "a tenth")


def index(code: Path) -> Iterator[Row]:
    """Code search with no embedding model, on a git repository of real code.

    `search_ms`: a warm `elpis search`, start-up included, against one `rg` for any of its words.
    `unchanged_ms`: `elpis index` with nothing to do. `ms_a_mib` and `peak_rss_mib`: indexing from
    nothing, against a repository of every tenth file.
    """
    queries = ["parse header value", "retry after timeout", "buffer capacity", "close connection"]
    ours, theirs = itertools.cycle(queries), itertools.cycle(queries)

    def build(site: Site, names: list[str]) -> tuple[float, float]:
        size = sum((site.workspace / name).stat().st_size for name in names) / MIB
        started = now()
        with site.headless(["index"]) as process:
            peak = finish(site, process, PATIENCE)
            return (now() - started) * 1e3 / size, peak

    def search(site: Site) -> float:
        started = now()
        found = run(site, *site.command(["search", query := next(ours), "--json"]))
        took = (now() - started) * 1e3
        if not json.loads(found):
            raise Failed(f"no hits for {query!r}")
        return took

    with new_site(ELPIS, code) as site, tempfile.TemporaryDirectory(dir=cache_dir()) as tenth:
        listed = os.fsdecode(run(site, "git", "ls-files", "-z")).split("\0")
        names = [name for name in listed if (code / name).is_file()]
        for name in names[::10]:
            Path(tenth, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(code / name, Path(tenth, name))
        commit_all(Path(tenth), site.env)
        with new_site(ELPIS, Path(tenth)) as small:
            small_cost, small_peak = build(small, names[::10])
        cost, peak = build(site, names)
        query, rg, unchanged, git = interleave(
            3 * len(queries),
            partial(search, site),
            lambda: run_ms(site, "rg", "-n", next(theirs).replace(" ", "|"), "."),
            partial(run_ms, site, *site.command(["index"])),
            partial(run_ms, site, "git", "status"),
        )
    yield Row("search_ms", query, rg, "rg")
    yield Row("unchanged_ms", unchanged, git, "git status")
    yield Row("ms_a_mib", cost, small_cost, "a tenth")
    yield Row("peak_rss_mib", peak, small_peak, "a tenth")


def main(argv: Sequence[str]) -> int:
    of_undo = (tracking, beside_dependencies, undo, versions)
    others = (grep, flood, sandbox, imports, explorers, proxy, resume, flat, code_block, linear)
    measures: dict[str, Callable[[], Iterator[Row]]] = {f.__name__: f for f in of_undo + others}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help=f"some of {','.join(measures)},index")
    parser.add_argument("--code", type=Path, help="a git repository of real code, for index")
    parser.add_argument("--json", type=Path, help="write the results to this file too")
    options = parser.parse_args(argv)
    if options.code:
        measures["index"] = partial(index, options.code.resolve())
    names = options.only.split(",") if options.only else list(measures)
    if unknown := set(names) - set(measures):
        parser.error(
            "index needs --code" if "index" in unknown else f"unknown: {', '.join(sorted(unknown))}"
        )
    if not ELPIS.executable():
        parser.error("set ELPIS_BIN to the binary")

    isolate()
    rows: list[Row] = []
    failed = False
    for name in names:
        started = now()
        try:
            rows += [replace(row, name=f"{name}.{row.name}") for row in measures[name]()]
            print(f"{name} took {now() - started:.1f} s", file=sys.stderr)
        except (Failed, OSError, subprocess.SubprocessError) as failure:
            print(f"{name} failed: {failure}", file=sys.stderr)
            failed = True
    lines: list[list[float | str]] = [
        [r.name, r.elpis, r.reference, r.against, "-" if r.ratio is None else r.ratio] for r in rows
    ]
    print(table(["", "elpis", "reference", "against", "ratio"], lines))
    if options.json:
        saved = {"load": os.getloadavg()[0], "rows": [asdict(r) | {"ratio": r.ratio} for r in rows]}
        options.json.write_text(json.dumps(saved, indent=1) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
