"""Reads and writes each kind of record, inside a transaction that the caller holds."""
