"""What the daemon serves: REST, MCP, hooks and the web page."""
