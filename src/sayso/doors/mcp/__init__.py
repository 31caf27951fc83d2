"""The MCP door: translates between a client and the upstreams, and leaves every decision to the firewall.

A *peer* is the client as one request sees it. An *exchange* is one request of the client's, until its
result. A *hub* holds the upstreams of one agent's like clients. A *notice* is a notification. *Modern* is
the revision of 2026-07-28, which has no handshake and asks for input in *rounds*.
"""
