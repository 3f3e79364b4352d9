"""`python tests/installed_server.py` fails unless the installed memlib serves its default library over MCP.

It needs only what the wheel installs, so it can check a Python that the tests do not run on.
"""

import os
import sys

import anyio
from mcp import Client, StdioServerParameters

LINE = "[stated] compost: turned every fortnight"
CALLS = [
    ("memory_file", {"subject": "garden", "long": [LINE]}, "mem-"),
    ("memory_absorb", {}, "absorbed: 1"),
    ("memory_search", {"query": "compost"}, "every fortnight"),
    ("memory_context", {}, "every fortnight"),
]


async def main():
    server = StdioServerParameters(command=sys.executable, args=["-P", "-m", "memlib", "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        for tool, arguments, expected in CALLS:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error and expected in result.content[0].text, (tool, result.content)
    print(f"The MCP server files, absorbs and finds a note on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    anyio.run(main)
