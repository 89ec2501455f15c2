"""Race elpis against other terminal coding agents, on a scripted model server.

Timings are medians of --runs, after one discarded run in the same HOME. CPU and memory cover the
whole process tree, tool commands included. The terminal is 120x40. Every agent is told of a
1M-token window and sees a tiny usage, so none has to compact. The model's name is unknown to
them, so they use their fallback prompts. The ratio is elpis's figure over the best peer's.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from agents import AGENTS, DEFAULT_AGENTS, ELPIS, UNPRUNED, Agent
from mock import Json, Reply, Request, in_order
from rig import (
    END,
    Failed,
    Result,
    Site,
    await_prompt,
    cpu,
    finish,
    isolate,
    kill_tree,
    medians,
    memory,
    new_site,
    now,
    submit,
    table,
    tree,
    wakeups,
)

STREAM_TOKENS, STREAM_RATE = 20_000, 2_000
LOOP_STEPS = 100
KEYS = "абвгдежзийклмнопрстуфхцчшщъыьэюя"  # No agent draws these by itself.
NO_RATIO = {"runs", "tools", "outputs_delivered", "prefix_kept_mean_pct"}  # Less is not better.


def await_request(site: Site, index: int) -> Request:
    deadline = now() + 60
    while len(site.mock.main) <= index:
        if now() > deadline:
            raise Failed(f"no request {index + 1} in 60 s: {site.output()[-400:]}")
        time.sleep(0.05)
    return site.mock.main[index]


def launch(site: Site) -> Result:
    """`echo`: from the spawn until the app draws a typed character. `request`: until the model
    is asked, with Enter pressed 150 ms after the echo; some agents echo long before they can work.
    """
    site.play(in_order([Reply("hi")]))
    before = cpu()
    with site.interactive() as terminal:
        await_prompt(terminal)
        result: Result = {
            "echo_ms": (now() - terminal.started) * 1e3,
            "echo_cpu_ms": (cpu() - before) * 1e3,
        }
        submit(site, terminal)
        return result | {
            "request_ms": (site.mock.main[0].arrived - terminal.started) * 1e3,
            "request_cpu_ms": (cpu() - before) * 1e3,
        }


def idle(site: Site) -> Result:
    """CPU and wake-ups from 10 to 15 s after the echo, then memory."""
    with site.interactive() as terminal:
        await_prompt(terminal)
        terminal.run_for(10)
        before, woken = cpu(), wakeups()
        terminal.run_for(5)
        return {
            "cpu_ms_in_5s": (cpu() - before) * 1e3,
            "wakeups_in_5s": (wakeups() - woken).total(),
            "pss_mib": memory("smaps_rollup", "Pss"),
            "rss_mib": memory("smaps_rollup", "Rss"),
            "processes": len(tree()),
        }


def hello(site: Site) -> Result:
    """Headless "say hi". Peak RSS is the sampled sum of each process's high-water mark."""
    site.play(in_order([Reply("Hello there")]))
    before, started = cpu(), now()
    with site.headless(site.agent.headless, "say hi") as process:
        peak = finish(site, process, 60)
        wall, used = now() - started, cpu() - before
    if "Hello there" not in site.output():
        raise Failed(f"the answer was not printed: {site.output()[-400:]}")
    return {
        "wall_ms": wall * 1e3,
        "cpu_ms": used * 1e3,
        "peak_rss_mib": peak,
        "first_request_ms": (site.mock.requests[0].arrived - started) * 1e3,
        "requests": len(site.mock.requests),
    }


def unmarked(value: Json) -> Json:
    """Undo a cache mark, which moves with each request and is no part of what is cached."""
    value.pop("cache_control", None)
    match value.get("content"):
        case [{"type": "text", "text": text}]:  # A string becomes a block to carry the mark.
            value["content"] = text
    return value


def model_view(body: Json) -> str:
    """A request in the order a prompt cache sees it: tools, instructions, then each message."""
    parts = [body.get("tools"), body.get("instructions") or body.get("system")]
    parts += body.get("messages") or body["input"]
    return "\n".join(json.dumps(p, ensure_ascii=False, separators=(",", ":")) for p in parts if p)


def prompt(site: Site) -> Result:
    """The body of the first request of the conversation."""
    hello(site)
    request = site.mock.main[0]
    return {"bytes": len(request.raw), "tools": len(request.body["tools"])}


def long_answer() -> str:
    """Markdown of about STREAM_TOKENS four-character pieces, with END as its last character."""
    text = ""
    for n in itertools.count(1):
        text += (
            f"## Step {n}: tidy the parser\n\n"
            f"The function `parse_{n}` reads **every** line twice, which makes large inputs slow. "
            "We keep the *public* interface as it is and move the work into one pass, so that "
            "callers notice nothing but the speed.\n\n"
            f"- keep the error for line {n} as it was\n- add a test for empty input\n\n"
            f"```rust\nfn parse_{n}(input: &str) -> Result<Vec<u32>, Error> {{\n"
            f"    let mut out = Vec::with_capacity({n}); // one pass\n"
            '    for line in input.lines().filter(|l| !l.starts_with("#")) {\n'
            "        out.push(line.trim().parse()?);\n    }\n    Ok(out)\n}\n```\n\n"
        )
        if len(text) >= STREAM_TOKENS * 4:
            break
    return f"{text}{END}\n"


def stream(site: Site) -> Result:
    """80 KB of markdown as 20,000 four-character events in 10 s, while 32 keys are typed.

    `shown_after_s` is 10 for an agent that keeps up.
    """
    site.play(in_order([Reply(long_answer(), rate=STREAM_RATE)]))
    with site.interactive() as terminal:
        await_prompt(terminal)
        terminal.run_for(2)
        submit(site, terminal)
        started, before, written = site.mock.main[0].arrived, cpu(), len(terminal.output)
        gap = STREAM_TOKENS / STREAM_RATE / (len(KEYS) + 4)
        due = [(started + gap * (index + 2), key) for index, key in enumerate(KEYS)]
        pending: dict[bytes, float] = {}
        delays: list[float] = []
        while END.encode() not in (fresh := terminal.pump()):
            for seen in [key for key in pending if key in fresh]:
                delays.append(now() - pending.pop(seen))
            if due and now() >= due[0][0] and not terminal.kernel_echoes:
                key = due.pop(0)[1]
                pending[key.encode()] = now()
                terminal.type(key)
            if now() - started > 120:
                raise Failed("the end of the answer was not drawn in 120 s")
        shown = now()
        terminal.run_for(0.5)
        result: Result = {
            "cpu_s": cpu() - before,
            "terminal_kib": (len(terminal.output) - written) / 1024,
            "shown_after_s": shown - started,
            "rss_after_mib": memory("smaps_rollup", "Rss"),
        }
    if not delays:
        return result | {"echo_median_ms": "no input"}
    delays += [shown - typed for typed in pending.values()]  # Not drawn yet: a lower bound.
    return result | {
        "echo_median_ms": statistics.median(delays) * 1e3,
        "echo_max_ms": max(delays) * 1e3,
    }


def shared_prefix(first: str, second: str) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if second.startswith(first[:middle]) else (low, middle - 1)
    return low


def loop(site: Site) -> Result:
    """100 headless shell calls that print 8,000 bytes each.

    `step_ms`: from the end of one reply to the next request. `prefix_kept`: how much of a request
    the next one starts with.
    """
    for step in range(LOOP_STEPS):
        lines = (f"step {step:03} line {line:03} ".ljust(79, "x") for line in range(100))
        (site.workspace / f"{step:03}.txt").write_text("\n".join(lines) + "\n")
    site.play(in_order(site.agent.shell(f"cat {step:03}.txt") for step in range(LOOP_STEPS)))
    before = cpu()
    with site.headless(site.agent.headless, "print every file") as process:
        peak = finish(site, process, 240)
        used = cpu() - before
    requests = site.mock.main[: LOOP_STEPS + 1]
    arrived = sum(b"step %03d line 099" % n in r.raw for n, r in enumerate(requests[1:]))
    if len(requests) <= LOOP_STEPS or not arrived:
        raise Failed(f"{len(requests)} requests, {arrived} outputs: {site.output()[-400:]}")
    gaps = [b.arrived - (a.answered or a.arrived) for a, b in itertools.pairwise(requests)]
    views = [model_view(json.loads(request.raw, object_hook=unmarked)) for request in requests]
    kept = [shared_prefix(a, b) / len(a) for a, b in itertools.pairwise(views)]
    return {
        "step_ms": statistics.median(gaps) * 1e3,
        "first10_step_ms": statistics.median(gaps[:10]) * 1e3,
        "last10_step_ms": statistics.median(gaps[-10:]) * 1e3,
        "cpu_s": used,
        "peak_rss_mib": peak,
        "outputs_delivered": arrived,
        "sent_mb": sum(len(request.raw) for request in site.mock.requests) / 1e6,
        "last_request_kb": len(requests[-1].raw) / 1e3,
        "prefix_kept_mean_pct": statistics.mean(kept) * 100,
        "prefix_breaks": sum(share < 1 for share in kept),
    }


def crash(site: Site) -> Result:
    """Three tool calls, SIGKILL 3 s into an unfinished answer, resume: what the request holds."""
    agent, calls = site.agent, list[Reply]()
    for n in range(3):
        (site.workspace / f"note{n}.txt").write_text(f"TOOL-RESULT-{n}\n")
        calls.append(agent.shell(f"cat note{n}.txt"))
    partial = Reply("PARTIAL-ANSWER\n\n" + "So far so good.\n\n" * 50, rate=200, hang=True)
    site.play(in_order([*calls, partial]))
    with site.headless(agent.headless, "FIRST-PROMPT read the notes"):
        sent = await_request(site, len(calls)).raw.count(b"TOOL-RESULT-")
        time.sleep(3)
        kill_tree()
    site.play(in_order([]))
    with site.headless(agent.resume, "go on"):
        resumed = await_request(site, 0)
    return {
        "prompt": "kept" if b"FIRST-PROMPT" in resumed.raw else "lost",
        "tool_results": f"{resumed.raw.count(b'TOOL-RESULT-')}/{sent}",
        "partial_answer": "kept" if b"PARTIAL-ANSWER" in resumed.raw else "lost",
    }


def size(site: Site) -> Result:
    """`du` of the installation, without Node itself."""
    agent = site.agent
    path = agent.folder if agent.package else agent.executable()
    usage = subprocess.run(["du", "-sk", str(path)], capture_output=True, check=True)
    return {"installed_mib": int(usage.stdout.split()[0]) / 1024}


Measure = Callable[[Site], Result]
MEASURES = {f.__name__: f for f in (launch, idle, hello, prompt, stream, loop, crash, size)}
ONCE = (prompt, crash, size)
WARMED = (launch, idle, hello, stream, loop)  # These follow one discarded run in the same HOME.


def measure(agent: Agent, run: Measure, runs: int, budget: float, log: Path | None) -> Json:
    """Run one measure up to `runs` times; return the medians and every sample."""
    samples: list[Result] = []
    error: Json = {}
    with new_site(agent, log=log) as site:
        try:
            if run in WARMED:
                (hello if run in (hello, loop) else launch)(site)
            started = now()
            while not samples or (
                run not in ONCE and len(samples) < runs and now() - started < budget
            ):
                samples.append(run(site))
        except Failed as failure:
            error = {"error": str(failure)}
    median = medians(samples)
    if run not in ONCE:
        median["runs"] = len(samples)
    return {"median": median, "samples": samples, "load": os.getloadavg()[0]} | error


def ratio(cells: Result) -> float | str:
    """elpis's figure over the lowest of its peers'."""
    numbers = {agent: value for agent, value in cells.items() if not isinstance(value, str)}
    ours = numbers.pop(ELPIS.name, None)
    numbers.pop(UNPRUNED.name, None)
    best = min(numbers.values(), default=0)
    return ours / best if ours is not None and best > 0 else "-"


def report(results: Json) -> str:
    rows: dict[str, Result] = {"version": {a: r["version"] for a, r in results.items()}}
    for name, (agent, result) in itertools.product(MEASURES, results.items()):
        outcome = result.get(name, {})
        cells = outcome.get("median", {}) | ({"error": "failed"} if "error" in outcome else {})
        for key, value in cells.items():
            rows.setdefault(f"{name}.{key}", {})[agent] = value
    lines: list[list[float | str]] = []
    for label, row in rows.items():
        share = "-" if label.partition(".")[2] in NO_RATIO else ratio(row)
        lines.append([label, *(row.get(agent, "-") for agent in results), share])
    return table(["", *results, "ratio"], lines)


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", help=f"default: {', '.join(DEFAULT_AGENTS)}")
    parser.add_argument("--install", action="store_true", help="install the agents, then stop")
    parser.add_argument("--only", default=",".join(MEASURES), help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--budget", type=float, default=300, help="seconds of repeats a measure")
    parser.add_argument("--json", type=Path, help="merge the results into this file")
    parser.add_argument("--log", type=Path, help="append every request body to this file")
    options = parser.parse_args(argv)
    names = options.only.split(",")
    if unknown := (set(options.agents) - set(AGENTS)) | (set(names) - set(MEASURES)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    agents = [AGENTS[name] for name in options.agents or DEFAULT_AGENTS]
    if options.install:
        for agent in agents:
            agent.install()
        return 0
    if missing := [agent.name for agent in agents if not agent.executable()]:
        parser.error(f"not installed: {', '.join(missing)} (set ELPIS_BIN; use --install)")

    isolate()
    saved = options.json and options.json.exists()
    results: Json = json.loads(options.json.read_text()) if saved else {}
    failed = False
    for name, agent in itertools.product(names, agents):
        outcome = measure(agent, MEASURES[name], options.runs, options.budget, options.log)
        results.setdefault(agent.name, {}).update({"version": agent.version(), name: outcome})
        failed |= "error" in outcome
        print(agent.name, name, outcome.get("error", "ok"), file=sys.stderr, flush=True)
        if options.json:
            options.json.write_text(json.dumps(results, indent=1) + "\n")
    print(report(results))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
