"""Puts a client's MCP servers behind Sayso, and takes that back.

client    A program that starts MCP servers, such as Cursor. Its name is also its agent's.
config    One of a client's settings files.
place     The keys that lead to one value in a config.
entry     What a config says about one server.
variable  A reference that the client fills in, such as `${workspaceFolder}`.

`documents` and `backups` edit any settings file, and know nothing about servers.
"""
