"""`sayso recipients` and `sayso stand-ins`."""

import sys
from typing import Annotated

import typer

from sayso.cli.common import AsJson, Config, listing_group, open_owner, print_rows
from sayso.terms import Tier

Host = Annotated[str, typer.Argument(metavar="HOST", help="An exact host, or a URL on it.")]


def list_recipients(config: Config = None, as_json: AsJson = False) -> None:
    """List the upstreams and the verified hosts."""
    from sayso.policy.checks import grants

    with open_owner(config) as owner:
        policy, now = owner.policy.current, owner.clock()
        rows = [(server, policy.tier(server), "upstream") for server in policy.upstreams]
        rows += [
            (host, site.tier or Tier.PARTNER, f"policy: {site.id}" + " (simulated)" * site.simulated)
            for host, site in policy.sites.items()
        ]
        rows += [(host, tier, "verified") for host, tier in owner.recipients.hosts().items()]
        for grant in grants.live(policy, [kept.grant for kept in owner.grants.live()], now):
            rows += [(host, Tier.PARTNER, f"grant {grant.id}") for host in grant.hosts]
    print_rows(("id", "tier", "source"), rows, "No recipients.", as_json)


recipients = listing_group("Who gets calls: list them, and verify hosts.", list_recipients)


@recipients.command()
def verify(
    host: Host, tier: Annotated[Tier, typer.Option(help="Its tier.")] = Tier.PARTNER, config: Config = None
) -> None:
    """Verify a host, so that calls to it need no question."""
    from sayso.policy.addressees import host_of

    with open_owner(config) as owner:
        owner.recipients.set_host(host_of(host), tier)
    print(f"Verified {host_of(host)} as {tier}.")


@recipients.command("revoke")
def revoke_host(host: Host, config: Config = None) -> None:
    """Make a verified host unknown again."""
    from sayso.policy.addressees import host_of

    with open_owner(config) as owner:
        owner.recipients.set_host(host_of(host), None)
    print(f"Revoked {host_of(host)}.")


def list_stand_ins(config: Config = None, as_json: AsJson = False) -> None:
    """List the aliases and cards that were sent. Their values are shown on a terminal only."""
    from sayso.records import timestamp

    with open_owner(config) as owner:
        issued = owner.recipients.stand_ins()
    shown = sys.stdout.isatty()
    rows = [
        (
            *(i.id, i.kind, i.provider, i.recipient, i.item, timestamp(i.made_at)),
            "revoked" if i.revoked_at else "live",
            (f"••••{i.text[-4:]}" if i.kind == "card" else i.text) if shown else "••••",
        )
        for i in issued
    ]
    header = ("id", "kind", "provider", "recipient", "item", "made", "state", "value")
    print_rows(header, rows, "No stand-ins.", as_json)


stand_ins = listing_group("Aliases and single-use cards: list or revoke them.", list_stand_ins)


@stand_ins.command("revoke")
def revoke_stand_in(stand_in_id: Annotated[str, typer.Argument(metavar="ID")], config: Config = None) -> None:
    """Revoke a stand-in, at its provider too."""
    with open_owner(config) as owner:
        by_hand = owner.recipients.revoke_stand_in(stand_in_id)
    print(f"Sayso will not use {stand_in_id} again. {by_hand}" if by_hand else f"Revoked {stand_in_id}.")
