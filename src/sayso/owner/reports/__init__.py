"""What the owner can learn from the ledger, and do about it.

Each report is a plain function that returns JSON-ready data, with no private value in it. A deletion
letter is the exception: it names its sender.
"""
