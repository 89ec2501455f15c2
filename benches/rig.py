"""The test rig: network isolation, process-tree accounting, a scratch site and a terminal."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import re
import resource
import select
import signal
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyte

from agents import PROMPT, Agent, cache_dir, search_path
from mock import Mock, Script

Result = dict[str, float | str]
COLUMNS, ROWS = 120, 40
# Characters that no agent draws by itself, so each can be found in the raw output.
PROBE, END = "Я", "Ж"
ENTER_DELAY = 0.15  # An Enter hard on the heels of text is taken for part of a paste.
PR_SET_CHILD_SUBREAPER = 36
PF_FORKNOEXEC = 0x40


class Failed(Exception):
    """The agent did not do what the measurement needs."""


def now() -> float:
    return time.monotonic()


def medians(samples: Sequence[Result]) -> Result:
    """The median of each number, and the first of each text."""
    result: Result = {}
    for key in samples[0] if samples else ():
        numbers = [value for s in samples if isinstance(value := s.get(key), int | float)]
        result[key] = statistics.median(numbers) if numbers else samples[0][key]
    return result


def cell(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(head: Sequence[str], rows: Sequence[Sequence[float | str]]) -> str:
    lines = [head, ["---"] * len(head), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def isolate() -> None:
    """Restart this program in a loopback-only network namespace, and adopt orphans there."""
    if not os.environ.get("RACE_ISOLATED"):
        os.environ["RACE_ISOLATED"] = "1"
        user = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", "--net", *user, sys.executable, *sys.argv])
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Refusing to run: this network namespace has more than loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwind, so that no agent is left.


def tree(pid: int | str = "self") -> list[int]:
    """Every descendant of this process: the agent, its helpers and its daemons."""
    found: list[int] = []
    with suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{task}/children").read_text().split():
                    found += [int(child), *tree(child)]
    return found


def stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the command's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def cpu() -> float:
    """CPU seconds used so far by all descendants, living or dead."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = reaped.ru_utime + reaped.ru_stime
    for pid in tree():
        with suppress(OSError):
            fields = stat(pid)
            total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
            total += time.clock_gettime(~pid << 3 | 2)  # The id clock_getcpuclockid(3) gives.
    return total


def wakeups() -> Counter[Path]:
    """How often each living thread of a descendant has gone to sleep so far."""
    counts = Counter[Path]()
    for pid in tree():
        with suppress(OSError):
            for status in Path(f"/proc/{pid}/task").glob("*/status"):
                counts[status] = int(
                    status.read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0]
                )
    return counts


def memory(file: str, key: str, root: int | None = None) -> float:
    """One field of /proc/PID/FILE in MiB, summed over all descendants or over `root`'s tree."""
    total = 0
    for pid in [root, *tree(root)] if root else tree():
        with suppress(OSError):
            if key != "Pss" and int(stat(pid)[6]) & PF_FORKNOEXEC:
                continue  # Between fork and exec it would count its parent's pages again.
            text = Path(f"/proc/{pid}/{file}").read_text()
            if match := re.search(rf"^{key}:\s+(\d+)", text, re.MULTILINE):
                total += int(match[1])
    return total / 1024


def kill_tree() -> None:
    """SIGKILL and reap our own descendants, by pid."""
    while pids := tree():
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.wait()


@dataclass
class Site:
    """An agent with its own HOME, git workspace, environment and model server."""

    agent: Agent
    mock: Mock
    root: Path
    workspace: Path
    env: dict[str, str]

    def play(self, script: Script) -> None:
        self.mock.script = script
        self.mock.requests.clear()

    def command(self, args: Sequence[str], prompt: str = "") -> list[str]:
        return [str(self.agent.executable()), *(arg.replace(PROMPT, prompt) for arg in args)]

    def output(self) -> str:
        return (self.root / "output").read_text(errors="replace")

    @contextmanager
    def headless(self, args: Sequence[str], prompt: str = "") -> Iterator[subprocess.Popen[bytes]]:
        with (self.root / "output").open("w") as out:
            try:
                yield subprocess.Popen(
                    self.command(args, prompt),
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=out,
                    cwd=self.workspace,
                    env=self.env,
                    start_new_session=True,
                )
            finally:
                kill_tree()

    @contextmanager
    def interactive(self, *flags: str) -> Iterator[Terminal]:
        terminal = Terminal(
            self.command([*self.agent.interactive, *flags]), self.workspace, self.env
        )
        try:
            yield terminal
        finally:
            kill_tree()
            os.close(terminal.fd)


def commit_all(folder: Path, env: dict[str, str]) -> None:
    """Make a repository of a folder. The threshold sends every blob straight into one pack."""
    add = ["-c", "core.bigFileThreshold=1", "add", "."]
    for git in (["init", "-qb", "main"], add, ["commit", "-qm", "Start"]):
        subprocess.run(["git", "-c", "gc.auto=0", *git], cwd=folder, env=env, check=True)


@contextmanager
def new_site(
    agent: Agent, workspace: Path | None = None, log: Path | None = None
) -> Iterator[Site]:
    """Without a workspace, the site gets a repository of one file."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder, Mock(log) as mock:
        root = Path(folder)
        home, workspace = root / "home", workspace or root / "work"
        config = agent.configure(mock.url, workspace)
        identity = "[user]\nname = Race\nemail = race@localhost\n"
        for name, content in (config.files | {".gitconfig": identity}).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        env = config.env | {
            "HOME": str(home),
            "PATH": search_path(),
            "OLLAMA_HOST": mock.origin,
            "SHELL": "bash",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }
        if workspace.parent == root:
            workspace.mkdir()
            (workspace / "calc.py").write_text("def add(a, b):\n    return a - b\n")
            commit_all(workspace, env)
        yield Site(agent, mock, root, workspace, env)


# What an ordinary xterm answers. The cursor position is answered from the emulated screen.
ANSWERS = {
    rb"\x1b\[0?c": b"\x1b[?62;22c",
    rb"\x1b\[>0?c": b"\x1b[>41;380;0c",
    rb"\x1b\[>0?q": b"\x1bP>|XTerm(380)\x1b\\\\",
    rb"\x1b\[5n": b"\x1b[0n",
    rb"\x1b\[14t": b"\x1b[4;%d;%dt" % (ROWS * 16, COLUMNS * 8),
    rb"\x1b\[16t": b"\x1b[6;16;8t",
    rb"\x1b\[18t": b"\x1b[8;%d;%dt" % (ROWS, COLUMNS),
    rb"\x1b\[\?(\d+)\$p": b"\x1b[?\\1;0$y",
    rb"\x1b\](10|12);\?(\x07|\x1b\\)": b"\x1b]\\1;rgb:dddd/dddd/dddd\\2",
    rb"\x1b\](1[13-9]|4;\d+);\?(\x07|\x1b\\)": b"\x1b]\\1;rgb:1111/1111/1111\\2",
}
CURSOR_QUERY = rb"\x1b\[6n"
QUERY = re.compile(b"|".join([*ANSWERS, CURSOR_QUERY]))
# Sequences that pyte misreads, and colours, which only slow it down.
NOT_FOR_PYTE = re.compile(
    rb"\x1b[P_\]].*?(?:\x07|\x1b\\)|\x1b\[(?:[<=>][\d;]*[a-zA-Z]|\??[\d;:]*(?:[mnu]|\$p| q))", re.S
)


class Terminal:
    """A real pty. Output is emulated only on demand, so reading never slows the agent."""

    def __init__(self, command: list[str], cwd: Path, env: dict[str, str]) -> None:
        self.fd, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.output = bytearray()
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)
        self._emulated = self._answered = 0
        self.started = now()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env=env,
        )
        os.close(slave)

    @property
    def kernel_echoes(self) -> bool:
        return bool(termios.tcgetattr(self.fd)[3] & termios.ECHO)

    def type(self, text: str) -> None:
        os.write(self.fd, text.encode())

    def pump(self, timeout: float = 0.001) -> bytes:
        """Read once and answer any queries. Returns the new bytes, with a little overlap."""
        if not select.select([self.fd], [], [], timeout)[0]:
            return b""
        start = max(0, len(self.output) - 24)
        try:
            self.output += os.read(self.fd, 1 << 16)
        except OSError:
            raise Failed(f"it exited; screen: {self.text()[-400:]}") from None
        for match in list(QUERY.finditer(self.output, max(start, self._answered))):
            self._answered = match.end()
            os.write(self.fd, self._answer(bytes(match[0]), match.start()))
        return bytes(self.output[start:])

    def run_for(self, seconds: float) -> None:
        deadline = now() + seconds
        while (left := deadline - now()) > 0:
            self.pump(left)

    def until(self, done: Callable[[], object], what: str, timeout: float = 60) -> None:
        deadline = now() + timeout
        while not done():
            if now() > deadline:
                raise Failed(f"no {what} in {timeout} s; screen: {self.text()[-400:]}")
            self.pump()

    def text(self) -> str:
        self._emulate(len(self.output))
        return " ".join(" ".join(self._screen.display).split())

    def _emulate(self, end: int) -> None:
        self._stream.feed(NOT_FOR_PYTE.sub(b"", bytes(self.output[self._emulated : end])))
        self._emulated = max(self._emulated, end)

    def _answer(self, query: bytes, position: int) -> bytes:
        for pattern, answer in ANSWERS.items():
            if match := re.fullmatch(pattern, query):
                return match.expand(answer)
        self._emulate(position)
        return b"\x1b[%d;%dR" % (self._screen.cursor.y + 1, self._screen.cursor.x + 1)


def await_prompt(terminal: Terminal) -> None:
    """Type a character, again and again, until the app itself draws it."""
    typed = 0.0

    def echoed() -> bool:
        nonlocal typed
        if terminal.kernel_echoes:  # An echo now would be the kernel's: start over.
            terminal.output = terminal.output.replace(PROBE.encode(), b"??")
        elif PROBE.encode() in terminal.output:
            return True
        elif now() - typed > 0.05:
            terminal.type(PROBE)
            typed = now()
        return False

    terminal.until(echoed, "echo")


def submit(site: Site, terminal: Terminal) -> None:
    """Press Enter, and again each second if it is ignored, until the model is asked."""
    terminal.run_for(ENTER_DELAY)
    pressed = 0.0

    def asked() -> bool:
        nonlocal pressed
        if not site.mock.main and now() - pressed > 1:
            terminal.type("\r")
            pressed = now()
        return bool(site.mock.main)

    terminal.until(asked, "request")


def finish(site: Site, process: subprocess.Popen[bytes], timeout: float) -> float:
    """Wait for a headless run to end well. Returns the peak RSS of its tree, in MiB."""
    peak, started = 0.0, now()
    with os.fdopen(os.pidfd_open(process.pid)) as exited:
        while not select.select([exited], [], [], min(0.05, (now() - started) / 20))[0]:
            peak = max(peak, memory("status", "VmHWM"))
            if now() - started > timeout:
                raise Failed(f"{len(site.mock.main)} requests, then the {timeout} s limit")
    if process.wait():
        asked = len(site.mock.main)
        raise Failed(f"exit {process.returncode}, {asked} requests: {site.output()[-400:]}")
    return peak
