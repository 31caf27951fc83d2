"""The HTTP door: who may come in, and the server that listens."""
