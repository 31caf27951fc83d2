"""The master key, the store's own key, and the cipher."""
