"""The MCP server. `tools` says what a model can do, `server` speaks the protocol, and `http` guards the port."""
