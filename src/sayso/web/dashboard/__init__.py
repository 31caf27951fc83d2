"""The dashboard: where the owner sees, decides and understands.

A *page* is a whole document, and a *part* is a piece of one, such as a request's card or a sheet. Both are
rendered here, escaped by default. The browser's script only fetches them, patches them in and posts forms.
"""
