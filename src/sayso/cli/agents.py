"""`sayso agents` and `sayso login`."""

from typing import Annotated

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    check_name,
    inert,
    listing_group,
    open_owner,
    open_without_policy,
    print_json,
    print_rows,
    tell,
)
from sayso.errors import InputError, SaysoError

Name = Annotated[str, typer.Argument(metavar="NAME")]


def list_agents(config: Config = None, as_json: AsJson = False) -> None:
    """List the agents that have a key or that the policy names, with what is left of their budgets."""
    with open_owner(config) as owner:
        policy, holders, uses = owner.policy.current, owner.access.agents_with_keys(), owner.policy.budgets()
    rows = []
    for name in dict.fromkeys([*policy.file.agents, *holders]):
        agent, budgets = policy.agent(name), "; ".join(use.in_words for use in uses if use.agent == name)
        rows.append((name, name in holders, len(agent.rules), agent.elicitation, budgets))
    print_rows(("agent", "key", "rules", "elicitation", "budgets"), rows, "There are no agents yet.", as_json)


app = listing_group("Agents: list them, and make or revoke their keys.", list_agents)


@app.command()
def add(name: Name, as_json: AsJson = False) -> None:
    """Print a new key with which an agent calls over HTTP. It replaces the agent's last one."""

    with open_without_policy() as owner:
        key = owner.access.add_agent_key(check_name(name))
    if as_json:
        print_json({"agent": name, "key": key})
    else:
        print(key)
        tell("Send it as `Authorization: Bearer KEY`. It is not shown again.")


@app.command()
def revoke(name: Name) -> None:
    """End an agent's key at once."""

    with open_without_policy() as owner:
        if not owner.access.revoke_agent_key(name):
            raise InputError("That agent has no key. `sayso agents` shows who has.")
    print(f"Revoked the key of {name}.")


def login(
    server: Annotated[str, typer.Argument(metavar="ID", help="A remote upstream.")],
    forget: Annotated[bool, typer.Option("--forget", help="Delete its tokens instead.")] = False,
    config: Config = None,
) -> None:
    """Sign in to an upstream with OAuth, in the browser. Its tokens are kept encrypted, and refreshed."""
    with open_owner(config) as owner:
        try:
            (owner.recipients.log_out if forget else owner.recipients.log_in)(server)
        except SaysoError as error:  # it may quote the server
            raise type(error)(inert(str(error))) from None
    print(f"Forgot the login to {server}." if forget else f"Signed in to {server}.")
