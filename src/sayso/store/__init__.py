"""What Sayso keeps: keys, the vault and the ledger. Any number of processes share one store."""

from sqlalchemy import Connection as Transaction

__all__ = ["Transaction"]
