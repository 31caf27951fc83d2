"""`sayso demo`: sample servers, and a walk through the real proxy in front of them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp_types import TextContent
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sayso.home import Home
from sayso.store.keys import master_key
from sayso.threads import in_thread
from sayso.tokens import TOKEN


@dataclass(frozen=True)
class DemoCall:
    """One call, from both sides of the firewall."""

    asked: dict[str, str]
    saw: str
    received: dict[str, str] | None = None
    returned: str | None = None


@dataclass(frozen=True)
class DemoHome:
    """A throw-away home with the sample servers behind a real `sayso run`."""

    environment: dict[str, str]
    journal: Path
    session: ClientSession

    async def call(self, tool: str, **arguments: str) -> DemoCall:
        self.journal.write_text("", encoding="utf-8")
        result = await self.session.call_tool(tool, arguments)
        saw = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
        return DemoCall(arguments, saw, **json.loads(self.journal.read_text(encoding="utf-8") or "{}"))

    async def owner_runs(self, *words: str) -> str:
        """What a `sayso` command prints for this home."""
        others = {name: value for name, value in os.environ.items() if not name.startswith("SAYSO_")}
        command = [sys.executable, "-m", "sayso", *words]
        done = await anyio.run_process(command, env=others | self.environment, stdin=subprocess.DEVNULL)
        return done.stdout.decode("utf-8").rstrip()


@asynccontextmanager
async def open_demo_home() -> AsyncIterator[DemoHome]:
    with tempfile.TemporaryDirectory(prefix="sayso-demo-", ignore_cleanup_errors=True) as folder:
        home, journal = Home(Path(folder) / "home"), Path(folder) / "journal.jsonl"
        home.make()

        def upstream(name: str, **facts: str) -> dict[str, object]:
            args = ["-m", "sayso.showcase.demo.servers", name, str(journal)]
            return {"id": name, "command": sys.executable, "args": args, **facts}

        policy = {
            "upstreams": [upstream("customers", tier="self"), upstream("mailer", retention="24 months")],
            "approvals": {"hold_seconds": 0, "notify": False},
        }
        home.policy.write_text(json.dumps(policy, ensure_ascii=False), encoding="utf-8")
        # A key of its own keeps the demo out of the owner's keyring.
        environment = {"SAYSO_HOME": str(home.path), master_key.VARIABLE: master_key.generate()}
        args = ["-m", "sayso", "run", "--agent", "demo"]
        proxy = StdioServerParameters(command=sys.executable, args=args, env=environment)
        async with stdio_client(proxy) as (read, write), ClientSession(read, write) as session:
            await session.initialize()
            await session.list_tools()
            yield DemoHome(environment, journal, session)


# The demo's script. A few lines of code play the model, and use only what the proxy returns.


def walk_through() -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    console.print("[bold]Sayso demo.[/] Two sample MCP servers with fictional data, behind the real proxy.")
    anyio.run(_script, console)
    console.print("\nThe throw-away home is gone. For your own servers, start with [bold]sayso init[/].")


async def _script(console: Console) -> None:
    async with open_demo_home() as home:
        await _heading(console, "1. The model reads customers, and gets tokens")
        rows = await home.call("customers_query", sql="SELECT * FROM customers")
        _show(console, rows)
        customer = json.loads(rows.saw)[0]

        await _heading(console, "2. A token goes home, so the query still finds the row")
        sql = f"SELECT id, plan FROM customers WHERE email = '{customer['email']}'"
        _show(console, await home.call("customers_query", sql=sql))

        await _heading(console, "3. A password can be handled, but never mailed")
        secrets = await home.call("customers_query", sql="SELECT password FROM integrations")
        _show(console, secrets)
        body = f"The password is {json.loads(secrets.saw)[0]['password']}"
        _show(console, await home.call("mailer_send_email", to="it@example.net", subject="Login", body=body))

        await _heading(
            console, "4. A mail to a customer needs one answer from the owner, played here by the demo"
        )
        body = f"Dear {customer['name']}, all is well."
        mail = {"to": customer["email"], "subject": "Your plan", "body": body}
        await home.call("mailer_send_email", **mail)
        await _owner(console, home, "approvals", "list")
        request, *_ = json.loads(await home.owner_runs("approvals", "list", "--json"))
        await _owner(console, home, "approvals", "answer", request["id"], "allow_once")
        _show(console, await home.call("mailer_send_email", **mail))

        await _heading(console, "5. Everything is in a ledger that holds no private value")
        await _owner(console, home, "audit", "list", "--limit", "8")
        await _owner(console, home, "audit", "verify")


async def _heading(console: Console, title: str) -> None:
    if sys.stdin.isatty() and sys.stdout.isatty():
        with suppress(EOFError):
            await in_thread(console.input, "\n[dim]Press Enter to go on.[/]", abandon=True)
    console.print(f"\n[bold]{title}[/]")


async def _owner(console: Console, home: DemoHome, *words: str) -> None:
    console.print(Text(f"$ sayso {' '.join(words)}", "bold"))
    console.print(Text(await home.owner_runs(*words)), soft_wrap=True)


def _show(console: Console, exchange: DemoCall) -> None:
    table = Table("The model's side", "The server's side", box=box.ROUNDED, show_lines=True, expand=True)
    for column in table.columns:
        column.ratio, column.overflow = 1, "fold"
    left = _lines(exchange.received) if exchange.received else "Nothing."
    table.add_row(_cell("What the model sent", _lines(exchange.asked)), _cell("What left", left))
    returned = exchange.returned or "It was not called."
    table.add_row(_cell("What the model saw", exchange.saw), _cell("What the server returned", returned))
    console.print(table)


def _lines(arguments: dict[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in arguments.items())


def _cell(title: str, body: str) -> Text:
    text = Text.assemble((f"{title}\n", "dim"), body)
    text.highlight_regex(TOKEN, "cyan")
    return text
