"""MCP clients for the servers behind Sayso, and their processes."""
