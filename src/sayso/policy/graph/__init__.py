"""Consent graphs: which tier an action has.

A graph sorts each *domain*'s *actions* into three lists. `tier_of` gives ConsentGraph's answer, which is
advice. `enforced_tier` is what a call gets: that answer, tightened by boundary, delegation and decay.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from sayso.errors import InputError
from sayso.mask.walk import leaves_of
from sayso.policy.addressees import host_of
from sayso.policy.graph.model import Boundary, ConsentGraph, TrustedAgent, is_comment
from sayso.terms import ActionTier, JsonObject

THRESHOLD = 0.85


class ConfidenceError(InputError, ValueError):
    """A confidence or threshold is not a number from 0 to 1."""


class TierReason(StrEnum):
    """Why an action has its tier, as ConsentGraph's logs spell it."""

    UNKNOWN_DOMAIN = "unknown_domain"
    BLOCKED = "in_blocked_list"
    AUTONOMOUS = "in_autonomous_list"
    APPROVAL_HIGH = "high_confidence_approval"
    APPROVAL_LOW = "low_confidence_approval"
    UNLISTED_HIGH = "unlisted_action_high_conf"
    UNLISTED_LOW = "unlisted_action_low_conf"


def check_fraction(number: float, name: str) -> None:
    try:
        in_range = 0 <= number <= 1  # false for NaN
    except TypeError:
        in_range = False
    if not in_range:
        raise ConfidenceError(f"{name} must be a number from 0 to 1, such as 0.85.")


def is_blocked(graph: ConsentGraph, domain: str, action: str) -> bool:
    """Whether the graph blocks an action, in any letter case, so that respelling cannot get round it."""
    return any(
        action.casefold() in map(str.casefold, lists.blocked)
        for name, lists in graph.domains.items()
        if name.casefold() == domain.casefold()
    )


def tier_of(
    graph: ConsentGraph, domain: str, action: str, confidence: float, threshold: float = THRESHOLD
) -> tuple[ActionTier, TierReason]:
    """The tier that one graph gives an action, as ConsentGraph would answer, and why."""
    check_fraction(confidence, "The confidence")
    check_fraction(threshold, "The confidence threshold")
    if is_blocked(graph, domain, action):
        return ActionTier.BLOCKED, TierReason.BLOCKED
    lists = graph.domains.get(domain)
    if lists is None or not lists.model_fields_set:
        return ActionTier.FORCED, TierReason.UNKNOWN_DOMAIN
    if action in lists.autonomous:
        return ActionTier.SILENT, TierReason.AUTONOMOUS
    listed = action in lists.requires_approval
    if confidence >= threshold:
        return ActionTier.VISIBLE, TierReason.APPROVAL_HIGH if listed else TierReason.UNLISTED_HIGH
    return ActionTier.FORCED, TierReason.APPROVAL_LOW if listed else TierReason.UNLISTED_LOW


def review_status(graph: ConsentGraph, today: date) -> tuple[bool, str]:
    """Whether a review is due, and the status that ConsentGraph's callers expect."""
    if not graph.consent_decay.enabled:
        return False, "Decay disabled"
    if not graph.last_reviewed:
        return True, "Never reviewed"
    try:
        age = (today - date.fromisoformat(graph.last_reviewed)).days
    except ValueError:
        return True, "Invalid last_reviewed date"
    interval = graph.consent_decay.review_interval_days
    if age >= interval:
        return True, f"Last reviewed {age} days ago (interval: {interval})"
    return False, f"Reviewed {age} days ago (next in {interval - age} days)"


# Whether a call stays inside a graph's boundary.

_TENANT_KEY = re.compile(r"(?!max|min|num|count|total).*tenants?(ids?|uuid|guid|names?|domains?)?")
_INNER_KEYS = ("id", "ids", "uuid", "guid", "domain")
# Only a plain name may match a pattern: `*` must not swallow the `evil.test/` of `evil.test/.ours.example`.
_PLAIN = re.compile(r"[A-Za-z0-9_.-]{1,255}")
_PORT = re.compile(r":\d+$")


def tenants_in(arguments: JsonObject) -> Iterator[str]:
    """The tenants that a call names, at any depth: in `tenant`, `tenantId`, `target_tenant_ids` and so on."""
    for leaf in leaves_of(arguments):
        if leaf.is_key or not leaf.text.strip():
            continue
        keys = [_letters(key) for key in leaf.path if isinstance(key, str)]
        outer = keys[-2:-1] if keys[-1] in _INNER_KEYS else []
        if any(map(_TENANT_KEY.fullmatch, [_letters(leaf.key or ""), *outer])):
            yield leaf.text.strip()


def crossing(boundary: Boundary, hosts: Iterable[str], tenants: Iterable[str]) -> str | None:
    """How the call leaves the boundary. The host or tenant is not named: it may be a private value."""
    if boundary.allowed_endpoints is not None:
        patterns = [host_of(pattern) for pattern in boundary.allowed_endpoints]
        if not all(_listed(host, patterns) or _listed(_PORT.sub("", host), patterns) for host in hosts):
            return "a host that is not in `allowed_endpoints`"
    allowed = boundary.allowed_tenants
    if allowed is not None and not all(_listed(tenant, allowed) for tenant in tenants):
        return "a tenant that is not in `allowed_tenants`"
    return None


def _listed(name: str, patterns: list[str]) -> bool:
    if name in patterns or "*" in patterns:
        return True
    plain = _PLAIN.fullmatch(_PORT.sub("", name))
    return bool(plain) and any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _letters(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


# The tier that a call gets. Every graph between the owner and the agent has a say; the strictest wins.

Ruling = tuple[ActionTier, str]

_WORDS = {
    TierReason.UNKNOWN_DOMAIN: "{graph} has no domain `{domain}`",
    TierReason.BLOCKED: "{graph} blocks `{domain}/{action}`",
    TierReason.AUTONOMOUS: "{graph} makes `{domain}/{action}` autonomous",
    TierReason.APPROVAL_HIGH: "{graph} wants approval for `{domain}/{action}`, but the owner is confident",
    TierReason.APPROVAL_LOW: "{graph} wants approval for `{domain}/{action}`",
    TierReason.UNLISTED_HIGH: "{graph} does not list `{domain}/{action}`, but the owner is confident",
    TierReason.UNLISTED_LOW: "{graph} does not list `{domain}/{action}`",
}


@dataclass(frozen=True)
class HandOff:
    """One entry of a delegator's `trusted_agents`."""

    delegator: ConsentGraph
    entry: TrustedAgent
    graph: ConsentGraph | None
    """The delegate's own graph; None if its file is missing."""


Chain = tuple[HandOff, ...]


@dataclass(frozen=True)
class Graphs:
    """The owner's consent graph, with those of its delegates."""

    root: ConsentGraph
    chains: tuple[Chain, ...] = ()
    """The ways in which hand-offs lead from the root to a delegate."""

    def chains_to(self, agent: str) -> list[Chain]:
        """The chains of hand-offs that end at an agent. Empty if the agent is nobody's delegate."""
        return [chain for chain in self.chains if chain[-1].entry.agent_id.casefold() == agent.casefold()]


def is_too_deep(chain: Chain) -> bool:
    """Whether a chain is longer than any delegator on it allows, counted from that delegator."""
    return any(
        step.delegator.delegation and len(chain) - n > step.delegator.delegation.max_delegation_depth
        for n, step in enumerate(chain)
    )


def enforced_tier(
    graphs: Graphs,
    *,
    agent: str,
    domain: str,
    action: str,
    hosts: Sequence[str],
    tenants: Sequence[str],
    confidence: float,
    today: date,
) -> Ruling:
    """The tier and its reason. `confidence` is the owner's, never the agent's."""

    def rulings_of(graph: ConsentGraph, name: str) -> Iterator[Ruling]:
        tier, reason = tier_of(graph, domain, action, confidence)
        yield tier, _WORDS[reason].format(graph=name, domain=domain, action=action)
        if graph.boundary and (outside := crossing(graph.boundary, hosts, tenants)):
            tier = ActionTier.BLOCKED if graph.boundary.deny_cross_boundary else ActionTier.VISIBLE
            yield tier, f"the call crosses the boundary of {name}, to {outside}"
        if review_status(graph, today)[0]:
            yield ActionTier.VISIBLE, f"{name} is overdue for `sayso graph review`"

    rulings = list(rulings_of(graphs.root, "the consent graph"))
    chains = [(chain, _break_in(chain, domain)) for chain in graphs.chains_to(agent)]
    # A call does not say who delegated it, so every chain that hands the domain over has a say.
    steps = [step for chain, error in chains if error is None for step in chain]
    if chains and not steps:
        rulings += [(ActionTier.BLOCKED, error) for _, error in chains if error]
    for step in steps:
        name = step.entry.agent_id
        if step.graph is None:
            rulings.append((ActionTier.BLOCKED, f"the consent graph of the delegate `{name}` is missing"))
        else:
            rulings += rulings_of(step.graph, f"the consent graph of `{name}`")
        if step.entry.requires_approval:
            rulings.append((ActionTier.FORCED, f"what is delegated to `{name}` requires approval"))
    return max(rulings, key=lambda ruling: ruling[0].strictness)


def _break_in(chain: Chain, domain: str) -> str | None:
    """Why this chain does not hand the domain over."""
    if is_too_deep(chain):
        return f"`{chain[-1].entry.agent_id}` is beyond `max_delegation_depth`"
    for step in chain:
        if domain not in step.entry.domains_allowed:
            return f"`{domain}` is not in the `domains_allowed` of `{step.entry.agent_id}`"
        # A domain that the delegator lacks is FORCED for it, and so for its delegate.
        if (lists := step.delegator.domains.get(domain)) and not lists.delegation_allowed:
            return f"`{domain}` does not have `delegation_allowed` in the delegator's graph"
    return None


# Changes to a graph that the owner's answers point to.

ENOUGH = 3
DOUBTED = "doubted"
"""A denial that may have been about the call's data or addressee rather than its action."""

_REDACTED = re.compile(r"\[[A-Z_]+\]")

Tallies = Mapping[tuple[str, str], Counter[str]]


class Suggestion(NamedTuple):
    """An action that the owner's answers suggest moving to another list."""

    domain: str
    action: str
    move_to: str
    approved: int
    denied: int

    @property
    def name(self) -> str:
        return f"{self.domain}/{self.action}"

    @property
    def question(self) -> str:
        if self.move_to == "blocked":
            return f"denied {self.denied} times, never approved: block it?"
        return f"approved {self.approved} times, never denied: make it autonomous?"


def tally(decisions: Iterable[tuple[str, str, str]]) -> Tallies:
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for domain, action, decision in decisions:
        tallies[domain, action][decision] += 1
    return tallies


def suggestions(graph: ConsentGraph, tallies: Tallies) -> Iterator[Suggestion]:
    """Suggest a move for each action whose answers all agree. No suggestion lifts a block."""
    for (domain, action), counts in sorted(tallies.items(), key=lambda pair: (-pair[1].total(), pair[0])):
        if is_blocked(graph, domain, action) or is_comment(domain) or _REDACTED.search(domain + action):
            continue
        approved, denied = counts["approved"], counts["denied"]
        is_autonomous = domain in graph.domains and action in graph.domains[domain].autonomous
        if approved >= ENOUGH and not (denied or counts[DOUBTED] or is_autonomous):
            yield Suggestion(domain, action, "autonomous", approved, denied)
        elif denied >= ENOUGH and not approved:
            yield Suggestion(domain, action, "blocked", approved, denied)
