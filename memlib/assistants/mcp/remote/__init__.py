"""The remote MCP server: the usual tools, behind an OAuth authorization server for one owner.

`server` starts it, and `app` lists its routes. The SDK's handlers parse each OAuth request and check PKCE, and ask
`provider` for the rest. That knows `clients`, sends the owner to `consent`, and keeps its secrets in `grants`. `access`
decides what a token may do. `check` looks at it all from outside.
"""
