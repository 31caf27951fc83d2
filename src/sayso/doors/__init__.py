"""The ways in: MCP, HTTP, the model API, hooks and Python. A door translates, and calls the `Firewall`."""
