"""Everything that the owner can do or look up."""
