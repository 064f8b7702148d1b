"""The MCP server, over HTTP and on standard input and output."""
