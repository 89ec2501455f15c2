"""One record per agent: how to install, configure and launch it, and what its tools are called."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from mock import MODEL, Call, Json, Reply

KEY = "not-a-real-key"
WINDOW = 1_000_000  # Context size told to every agent, so that none has to compact.
PROMPT = "{prompt}"


@dataclass(frozen=True)
class Config:
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | Json] = field(default_factory=dict)  # Relative to the scratch HOME.


@dataclass(frozen=True)
class Agent:
    name: str
    package: str  # With its version after an `@`. Empty for elpis.
    program: str  # A glob inside its folder, or else the variable that names its binary.
    configure: Callable[[str, Path], Config]  # From the base URL and the workspace.
    headless: tuple[str, ...]  # With every tool call approved.
    resume: tuple[str, ...]  # Headless too, continuing the latest session.
    shell_tool: str
    shell_argument: str = "command"
    interactive: tuple[str, ...] = ()
    registry: Literal["npm", "cargo"] = "npm"

    @property
    def folder(self) -> Path:
        return peers_dir() / self.name

    def shell(self, command: str) -> Reply:
        return Reply(calls=(Call(self.shell_tool, {self.shell_argument: command}),))

    def executable(self) -> Path | None:
        if self.package:
            return next(self.folder.glob(self.program), None)
        path = Path(os.environ.get(self.program, ""))
        return private_copy(path, self.program) if path.is_file() else None

    def install(self) -> None:
        if self.registry == "cargo":
            options = ["--locked", "--root", str(self.folder)]
            subprocess.run(["cargo", "install", *options, self.package], check=True)
        elif self.package:
            options = ["--no-audit", "--no-fund", "--prefix", str(self.folder)]
            subprocess.run(
                ["npm", "install", *options, self.package],
                check=True,
                env=os.environ | {"PATH": search_path()},
            )

    def version(self) -> str:
        return self.package.rpartition("@")[2] or "local"


@cache
def private_copy(binary: Path, name: str) -> Path:
    """Processes share a binary's pages, so any other that ran the original would lower our PSS."""
    folder = cache_dir() / "binaries" / name
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(binary, folder / "elpis"))


def cache_dir() -> Path:
    # Codex does not set up its helper programs when HOME is in the system's temporary folder.
    return Path(os.environ.get("BENCH_CACHE") or Path.home() / ".cache" / "elpis-bench").resolve()


def peers_dir() -> Path:
    return Path(os.environ.get("PEERS_DIR") or cache_dir() / "peers").resolve()


def search_path() -> str:
    return os.pathsep.join([str(peers_dir() / "_node" / "bin"), "/usr/local/bin", os.defpath])


def _codex(url: str, workspace: Path) -> Config:
    toml = f"""\
model = "{MODEL}"
model_provider = "race"
model_context_window = {WINDOW}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ daemon_updates = false, plugins = false, apps = false }}

[model_providers.race]
name = "race"
base_url = "{url}"
env_key = "RACE_KEY"
wire_api = "responses"

[projects."{workspace}"]
trust_level = "trusted"
"""
    return Config({"RACE_KEY": KEY}, {".codex/config.toml": toml})


def _pi(url: str, _workspace: Path) -> Config:
    models = [{"id": MODEL, "contextWindow": WINDOW}]
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": KEY, "models": models}
    return Config(
        {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        {
            ".pi/agent/models.json": {"providers": {"race": provider}},
            ".pi/agent/settings.json": {"defaultProvider": "race", "defaultModel": MODEL},
        },
    )


def _claude(url: str, workspace: Path) -> Config:
    env = {
        "ANTHROPIC_BASE_URL": url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_MODEL": MODEL,
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(WINDOW),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_NO_FLICKER": "1",  # Its default renderer, which it drops after being killed.
    }
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY]},
        "projects": {str(workspace): {"hasTrustDialogAccepted": True}},
    }
    return Config(env, {".claude.json": answers})


def _zerostack(url: str, workspace: Path) -> Config:
    toml = f"""\
provider = "race"
model = "{MODEL}"
context_window = {WINDOW}
enable-exa-mcp = false  # By default it connects to this web search service.

[custom_providers.race]
provider_type = "openai"
base_url = "{url}"
api_key_env = "RACE_KEY"
"""
    asked = ".local/share/zerostack/dirs_asked_architecture.txt"  # Else it offers to write one.
    return Config({"RACE_KEY": KEY}, {".config/zerostack/config.toml": toml, asked: f"{workspace}"})


def _elpis(url: str, _workspace: Path) -> Config:
    values = {"BASE_URL": url, "API_KEY": KEY, "MODEL": MODEL, "MODEL_PROVIDER": "openai"}
    values["CONTEXT_WINDOW"] = str(WINDOW)
    return Config({f"CHAT_{name}": value for name, value in values.items()})


ELPIS = Agent(
    name="elpis",
    package="",
    program="ELPIS_BIN",
    configure=_elpis,
    headless=("exec", "--approve", "all", PROMPT),
    resume=("exec", "--approve", "all", "--continue", PROMPT),
    shell_tool="run_terminal_cmd",
)
UNPRUNED = replace(  # No peer prunes, so only this is like for like in `loop`.
    ELPIS, name="elpis-unpruned", headless=("--prune", "off", *ELPIS.headless)
)
RELEASED = replace(ELPIS, name="released", program="ELPIS_RELEASED_BIN")
CODEX = Agent(  # Codex at its leanest: no Node launcher, no background server, no sandbox.
    name="codex-bare",
    package="@openai/codex@0.177.3",
    program="node_modules/@openai/codex-*/vendor/*/bin/codex",
    configure=_codex,
    interactive=("--no-daemon",),
    headless=("exec", "--sandbox", "danger-full-access", PROMPT),
    resume=("exec", "--sandbox", "danger-full-access", "resume", "--last", PROMPT),
    shell_tool="exec_command",
    shell_argument="cmd",
)
PI = Agent(
    name="pi",
    package="@earendil-works/pi-coding-agent@1.11.0",
    program="node_modules/.bin/pi",
    configure=_pi,
    headless=("--print", PROMPT),
    resume=("--continue", "--print", PROMPT),
    shell_tool="bash",
)
CLAUDE = Agent(
    name="claude",
    package="@anthropic-ai/claude-code@2.1.358",
    program="node_modules/.bin/claude",
    configure=_claude,
    headless=("--allowedTools=Bash,Read", "--print", PROMPT),
    resume=("--allowedTools=Bash,Read", "--continue", "--print", PROMPT),
    shell_tool="Bash",
)
ZEROSTACK = Agent(  # With its default features and its own release profile.
    name="zerostack",
    registry="cargo",
    package="zerostack@1.8.5",
    program="bin/zerostack",
    configure=_zerostack,
    headless=("--yolo", "--print", PROMPT),
    resume=("--yolo", "--continue", "--print", PROMPT),
    shell_tool="bash",
)
PEERS = (ZEROSTACK, CLAUDE, CODEX, PI)
DEFAULT_AGENTS = [agent.name for agent in (ELPIS, *PEERS)]
AGENTS = {agent.name: agent for agent in (ELPIS, UNPRUNED, RELEASED, *PEERS)}
