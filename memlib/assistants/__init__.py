"""How assistants reach a library: the MCP server, the hooks, and Anthropic's memory tool."""
