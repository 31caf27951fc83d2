"""`sayso agents` and `sayso login`."""

import time
from typing import Annotated

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    check_name,
    inert,
    listing_group,
    open_firewall,
    open_store,
    print_json,
    print_rows,
    tell,
)
from sayso.errors import InputError, SaysoError

Name = Annotated[str, typer.Argument(metavar="NAME")]


def list_agents(config: Config = None, as_json: AsJson = False) -> None:
    """List the agents that have a key or that the policy names, with what is left of their budgets."""
    from sayso.policy.checks.action import used
    from sayso.store import credentials
    from sayso.store.repos import grants

    rows = []
    with open_firewall(config) as firewall, firewall.store.database.read() as connection:
        now, holders = firewall.clock(), credentials.agents_with_keys(firewall.store)
        for name in dict.fromkeys([*firewall.policy.file.agents, *holders]):
            agent, spent = firewall.policy.agent(name), grants.spent(connection, name, now)
            budgets = "; ".join(used(budget, spent, now)[1] for budget in agent.budgets)
            rows.append((name, name in holders, len(agent.rules), agent.elicitation, budgets))
    print_rows(("agent", "key", "rules", "elicitation", "budgets"), rows, "There are no agents yet.", as_json)


app = listing_group("Agents: list them, and make or revoke their keys.", list_agents)


@app.command()
def add(name: Name, as_json: AsJson = False) -> None:
    """Print a new key with which an agent calls over HTTP. It replaces the agent's last one."""
    from sayso.store import credentials

    with open_store() as store:
        key = credentials.add_agent_key(store, check_name(name), time.time())
    if as_json:
        print_json({"agent": name, "key": key})
    else:
        print(key)
        tell("Send it as `Authorization: Bearer KEY`. It is not shown again.")


@app.command()
def revoke(name: Name) -> None:
    """End an agent's key at once."""
    from sayso.store import credentials

    with open_store() as store:
        if not credentials.revoke_agent_key(store, name, time.time()):
            raise InputError("That agent has no key. `sayso agents` shows who has.")
    print(f"Revoked the key of {name}.")


# `sayso login`.


def login(
    server: Annotated[str, typer.Argument(metavar="ID", help="A remote upstream.")],
    forget: Annotated[bool, typer.Option("--forget", help="Delete its tokens instead.")] = False,
    config: Config = None,
) -> None:
    """Sign in to an upstream with OAuth, in the browser. Its tokens are kept encrypted, and refreshed."""
    import anyio
    from mcp.client.oauth import OAuthError

    from sayso.policy.validate import suggestion
    from sayso.store import credentials
    from sayso.upstreams.remote import authorization

    with open_firewall(config) as firewall:
        remote = {name: upstream for name, upstream in firewall.policy.upstreams.items() if upstream.url}
        if server not in remote:
            advice = suggestion(server, remote) if remote else "Only an upstream with a `url` has a login."
            raise InputError(f"The policy has no remote upstream `{server}`. {advice}")
        if forget:
            credentials.forget_login(firewall.store, server)
        else:
            try:
                anyio.run(authorization(remote[server], firewall.store, in_browser=True).authorize)
            except OAuthError as error:
                cause = inert(firewall.redact(str(error)))
                raise SaysoError(
                    f"The login failed: {cause}. If the server gives out keys, put one in its `headers`."
                ) from None
        firewall.record({"kind": "login", "event": "forgotten" if forget else "made", "recipient": server})
    print(f"Forgot the login to {server}." if forget else f"Signed in to {server}.")
