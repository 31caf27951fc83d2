"""The MCP door: translates between a client and the upstreams, and leaves every decision to the firewall.

A *peer* is the client as one request sees it. An *exchange* is one request of the client's, until its
result. A *hub* holds the upstreams that one agent's clients share if they have the same capabilities.
*Modern* is the revision of 2026-07-28, which has no handshake and asks for input in *rounds*.
"""
