"""The sample MCP servers. Everyone in them is fictional.

`python -m sayso.showcase.demo.servers NAME JOURNAL` serves one on stdio. It notes in the journal what it
received and returned, which is how the demo shows the side that the model never sees.
"""

import json
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path

from mcp.server.mcpserver import MCPServer

Note = Callable[[dict[str, str], str], str]


def customers(note: Note) -> MCPServer:
    server = MCPServer("customers")
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.row_factory = sqlite3.Row
    database.executescript(Path(__file__).with_name("customers.sql").read_text("utf-8"))

    @server.tool(structured_output=False)
    async def query(sql: str) -> str:
        """Run one SQL statement. The tables are customers and integrations."""
        try:
            rows = json.dumps([dict(row) for row in database.execute(sql)], indent=1)
        except sqlite3.Error as error:
            rows = f"SQL error: {error}"
        return note({"sql": sql}, rows)

    return server


def mailer(note: Note) -> MCPServer:
    server = MCPServer("mailer")

    @server.tool(structured_output=False)
    def send_email(to: str, subject: str, body: str) -> str:
        """Send a mail. This sample only notes it in its journal."""
        return note({"to": to, "subject": subject, "body": body}, f"Sent to {to}")

    return server


def main(name: str, journal: str) -> None:
    def note(received: dict[str, str], returned: str) -> str:
        with Path(journal).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"received": received, "returned": returned}) + "\n")
        return returned

    {"customers": customers, "mailer": mailer}[name](note).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
