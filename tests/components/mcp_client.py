"""Calls each tool of `elpis mcp serve` through the official SDK, and prints the answers."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def main():
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp", "serve"])) as client:
        print([tool.name for tool in (await client.list_tools()).tools])
        for name in ["codebase_search", "memory_search", "remember"]:
            print((await client.call_tool(name, {"query": "add", "text": "x"})).content[0].text)


asyncio.run(main())
