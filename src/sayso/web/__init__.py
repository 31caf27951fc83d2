"""The server behind `sayso serve`: the dashboard and the owner's HTTP API, as views of `Owner`."""
