"""Write the model catalogue from LiteLLM's table of models, which is under the MIT licence.

pip download --no-deps litellm
python scripts/catalogue.py litellm-*.whl > src/provider/catalogue.json
"""

import json
import re
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

TABLE = "litellm/model_prices_and_context_window_backup.json"
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]
NOT_FOR_CODE = re.compile(
    r"^ft:|audio|robotics|voxtral|safeguard|search|experimental|beta|-exp|gemma|learnlm"
)
# A price that rises after this many tokens ends the window. An earlier rise would leave too little.
LEAST_PLAIN_WINDOW = 200_000


class Provider(NamedTuple):
    """`default` is its middle tier. An unused prefix lasts `cache_minutes` at the longest."""

    litellm_name: str
    hosts: list[str]
    default: str
    cache_minutes: int


# A model's maker comes before those that also serve it.
PROVIDERS = [
    Provider("openai", ["api.openai.com"], "gpt-6.2-sol", 60),
    Provider("anthropic", ["api.anthropic.com"], "claude-sonnet-5-5", 5),
    Provider("gemini", ["generativelanguage.googleapis.com"], "gemini-3.8-flash", 60),
    Provider("deepseek", ["api.deepseek.com"], "deepseek-v4-pro", 1440),
    Provider("moonshot", ["api.moonshot.ai"], "kimi-k2.7-code", 60),
    Provider("zai", ["api.z.ai"], "glm-5.3", 60),
    Provider("xai", ["api.x.ai"], "grok-4.7", 60),
    Provider("mistral", ["api.mistral.ai"], "mistral-medium-latest", 60),
    Provider("dashscope", ["dashscope-intl.aliyuncs.com"], "qwen3.7-plus", 60),
    Provider("groq", ["api.groq.com"], "openai/gpt-oss-120b", 120),
]


def tier(row: Json, above: int, suffix: str = "") -> Json:
    """The prices of requests of more than `above` tokens, in USD a million."""

    def dollars(field: str) -> float:
        return round(float(row.get(field + suffix) or 0) * 1e6, 6)

    fresh = dollars("input_cost_per_token")
    price = {
        "input": fresh,
        "cached": dollars("cache_read_input_token_cost") or fresh,
        "output": dollars("output_cost_per_token"),
    }
    if dollars("cache_creation_input_token_cost"):
        price["cache_write"] = dollars("cache_creation_input_token_cost")
    return {"above": above, **price} if above else price


def tiers(row: Json) -> list[Json]:
    if "tiered_pricing" in row:
        return [tier(part, int(part["range"][0])) for part in row["tiered_pricing"]]
    if "input_cost_per_token" not in row:
        return []
    found = [tier(row, 0)]
    for field in row:
        if rise := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", field):
            found.append(tier(row, int(rise[2]) * 1000, rise[1]))
    return found


def refused_efforts(row: Json) -> list[str]:
    if levels := row.get("reasoning_effort_levels"):
        return [effort for effort in EFFORTS if effort not in levels]
    refused = [
        effort for effort in EFFORTS if row.get(f"supports_{effort}_reasoning_effort") is False
    ]
    # Gemini's least level is what elpis asks for in place of none.
    lacks_least = row["litellm_provider"] == "gemini" and "minimal" in refused
    if (row.get("thinking_always_on") or lacks_least) and "none" not in refused:
        refused.insert(0, "none")
    return refused


def model(name: str, row: Json, provider: Provider) -> Json:
    prices = tiers(row)
    rises = [price["above"] for price in prices[1:2] if price["above"] >= LEAST_PLAIN_WINDOW]
    # OpenAI keeps for half an hour the entries whose writing it charges for.
    is_short_lived = provider.litellm_name == "openai" and "cache_creation_input_token_cost" in row
    fields = {
        "name": name,
        "window": min([row["max_input_tokens"], *rises]),
        "max_output": row.get("max_output_tokens"),
        "tools": row.get("supports_function_calling"),
        "vision": row.get("supports_vision"),
        "adaptive": row.get("supports_adaptive_thinking"),
        "refused_efforts": refused_efforts(row),
        "cache_minutes": 30 if is_short_lived else provider.cache_minutes,
        "prices": prices,
    }
    return {field: value for field, value in fields.items() if value is not None and value != []}


def models(table: dict[str, Json], provider: Provider, today: str) -> list[Json]:
    found: dict[str, Json] = {}
    for key, row in table.items():
        name = key.removeprefix(f"{provider.litellm_name}/")
        if (
            row.get("litellm_provider") == provider.litellm_name
            and row.get("mode") in ("chat", "responses")
            and row.get("max_input_tokens")
            and row.get("deprecation_date", "9") > today
            and not NOT_FOR_CODE.search(name)
        ):
            found[name] = model(name, row, provider)
    if provider.default not in found:
        sys.exit(f"{provider.default} is no longer listed: choose another default")
    # elpis finds a dated snapshot under its alias.
    return [found[name] for name in sorted(found) if not repeats_alias(name, found)]


def repeats_alias(name: str, found: dict[str, Json]) -> bool:
    alias = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", name)
    return alias != name and found.get(alias) == {**found[name], "name": alias}


def main() -> None:
    wheel = Path(sys.argv[1])
    table = json.loads(zipfile.ZipFile(wheel).read(TABLE))
    today = datetime.now(UTC).date().isoformat()
    credit = f"From LiteLLM {wheel.name.split('-')[1]}, MIT licence, copyright 2023 Berri AI"
    sections = []
    for provider in PROVIDERS:
        rows = ",\n".join(
            json.dumps(row, separators=(",", ":")) for row in models(table, provider, today)
        )
        head = f'"hosts":{json.dumps(provider.hosts)},"default":"{provider.default}"'
        sections.append(f'{{{head},"models":[\n{rows}\n]}}')
    providers = ",\n".join(sections)
    print(f'{{"credit":"{credit}","date":"{today}","providers":[\n{providers}\n]}}')


if __name__ == "__main__":
    main()
