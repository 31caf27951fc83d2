"""The HTTP door: who may come in, and the routes that agents call."""
