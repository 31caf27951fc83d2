"""Rules, in Consentry's shape. Edits go to policy.yaml, and keep its comments."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Path
from pydantic import Field

from sayso.doors.http.context import Body, Here
from sayso.errors import InputError
from sayso.firewall import Firewall, approvals, explanation
from sayso.owner import policy_edits
from sayso.policy import bundled, sentences
from sayso.policy.model import Grant, MinimizerName, Rule, Scope
from sayso.policy.policy import Policy
from sayso.store.db.database import new_id
from sayso.terms import DEFAULT_AGENT, NAME, Effect, JsonObject, Purpose, Tier
from sayso.web.compat.connections import Switch
from sayso.web.compat.shapes import milliseconds, stated

router = APIRouter(prefix="/api/policies", tags=["policies"])
RuleId = Annotated[str, Path(alias="id")]
_YEAR_9999 = 253_370_764_800_000
# Listed so that the owner sees them. They are not rules, and nothing here can change them.
_HARD_LINES = {
    "p_govid": ("Government IDs stay on your own servers", {"categories": ["identity.gov_id"]}),
    "p_secrets": ("Credentials stay on your own servers", {"categories": ["secret.credential"]}),
    "p_mental": ("Mental-health data stays on your own servers", {"categories": ["health.mental"]}),
    "p_unknown": ("Nothing private goes to an unknown host", {"tiers": ["unknown"]}),
    "p_marketing": ("Nothing private is used for marketing", {"purposes": ["marketing"]}),
}


class Match(Body):
    categories: list[str] | None = None
    tiers: list[Tier] | None = None
    recipients: list[str] | None = None
    purposes: list[Purpose] | None = None
    agents: list[str] | None = None
    saved: bool | None = None

    def as_written(self) -> JsonObject:
        keys = {"data": self.categories, "to": [*(self.recipients or ()), *(self.tiers or ())]}
        keys |= {"purpose": self.purposes, "agent": self.agents}
        return {**{key: value for key, value in keys.items() if value}, **stated(saved=self.saved)}


class NewRule(Body):
    id: str | None = None
    """The rule to replace, which may be a bundled one."""
    title: str | None = Field(default=None, max_length=1000)
    match: Match
    unless: list[Match] = Field(default=[], alias="except")
    effect: Effect
    transform: MinimizerName | None = None
    priority: int = Field(default=800, ge=-1_000_000, le=1_000_000)
    enabled: bool = True
    expires_at: int | None = Field(default=None, ge=0, le=_YEAR_9999)
    hard: Literal[False] | None = None
    uses_left: None = None
    """Not supported: use `expiresAt`, or a budget."""
    # A rule that was read can be sent back whole, with the keys that Sayso sets.
    source: str | None = None
    created_at: float | None = None
    hits: int | None = None


class SentenceBody(Body):
    text: str


class SimulationBody(Body):
    item_id: str | None = None
    category: str | None = None
    recipient_id: str = Field(pattern=r"^[!-~]{1,300}$")
    purpose: Purpose | None = None
    agent: str = Field(default=DEFAULT_AGENT, pattern=f"^{NAME}$")


@router.post("")
def save_rule(body: NewRule, here: Here) -> JsonObject:
    """Add a rule, or replace the one with its id."""
    _refuse_hard_line(body.id)
    expires = None if body.expires_at is None else datetime.fromtimestamp(body.expires_at / 1000, UTC)
    more: JsonObject = {"as": body.transform, "except": [scope.as_written() for scope in body.unless] or None}
    more |= {"priority": None if body.priority == 800 else body.priority}
    written = body.match.as_written() | stated(
        effect=body.effect,
        **more,
        expires=expires and expires.isoformat(),
        enabled=None if body.enabled else False,
        title=body.title,
    )
    saved = policy_edits.save_rule(here.firewall, body.id or new_id("p"), written)
    return _rule(saved, here.firewall.policy)


@router.post("/compile")
def compile_sentence(body: SentenceBody, here: Here) -> JsonObject:
    """A sentence as a rule, which is not saved. One that is not wholly understood is refused."""
    policy = here.firewall.policy
    rule = policy_edits.compiled(policy, body.text, here.firewall.clock())
    reading, written = sentences.in_words(rule, policy.names), sentences.as_written(rule)
    understood = [f"{key}: {value}" for key, value in written.items()]
    rule = rule.model_copy(update={"id": new_id("p"), "title": reading})
    return {"rule": _rule(rule, policy), "confidence": 1, "explanation": reading, "understood": understood}


@router.post("/simulate")
def simulate(body: SimulationBody, here: Here) -> JsonObject:
    """What would happen to a saved item, or to one of a data type. Nothing is sent or recorded."""
    found = explanation.try_value(
        here.firewall, body.category, body.item_id, body.recipient_id, body.purpose, body.agent, saved=True
    )
    rule = found["rule"]
    decision = {"effect": found["effect"], "reason": found["why"], "hard": rule is None}
    return {
        "decision": decision | stated(transform=found["as"], ruleId=rule and rule["id"]),
        "matched": [rule, *found["beat"]] if rule else [],
        "outcome": found["outcome"],
        "category": found["type"],
        "recipient": body.recipient_id,
    } | stated(output=found["minimized"])


@router.post("/{id}/toggle")
def toggle_rule(rule_id: RuleId, body: Switch, here: Here) -> JsonObject:
    if not (body.enabled and rule_id in _HARD_LINES):
        _refuse_hard_line(rule_id)
        policy_edits.switch_rule(here.firewall, rule_id, on=body.enabled)
    return {"ok": True}


@router.delete("/{id}")
def remove_rule(rule_id: RuleId, here: Here) -> JsonObject:
    """A grant is revoked, and a bundled rule is turned off."""
    _refuse_hard_line(rule_id)
    if any(grant.id == rule_id for grant in _grants(here.firewall)):
        approvals.end(here.firewall.store, [rule_id], "revoked", here.firewall.clock())
    else:
        policy_edits.remove_rule(here.firewall, rule_id)
    return {"ok": True}


def rules(firewall: Firewall) -> list[JsonObject]:
    policy, fixed = firewall.policy, {"effect": "deny", "priority": 1000, "enabled": True, "hard": True}
    return [
        *(
            {"id": i, "title": t, "match": m, **fixed, "source": "default"}
            for i, (t, m) in _HARD_LINES.items()
        ),
        *map(_grant, _grants(firewall)),
        *(_rule(rule, policy) for rule in (*policy.listed_rules, *policy.tightenings)),
    ]


def _refuse_hard_line(rule_id: str | None) -> None:
    if rule_id in _HARD_LINES:
        raise InputError("That is a hard line. It cannot be changed, turned off or removed.")


def _grants(firewall: Firewall) -> list[Grant]:
    with firewall.store.database.read() as connection:
        return list(firewall.store.grants.live(connection, firewall.clock()))


def _rule(rule: Rule, policy: Policy) -> JsonObject:
    is_bundled = any(rule.id == r.id for name in bundled.BASES for r in bundled.base(name).rules)
    return {
        "id": rule.id,
        "title": rule.title or sentences.in_words(rule, policy.names),
        "match": _match(rule),
        **({"except": list(map(_match, rule.unless))} if rule.unless else {}),
        "effect": rule.effect,
        "priority": rule.priority,
        "enabled": rule.enabled,
        "source": "default" if is_bundled else "user",
        **stated(transform=rule.minimizer, expiresAt=milliseconds(rule.expires)),
    }


def _match(scope: Scope) -> JsonObject:
    tiers = [name for name in scope.to or () if name in set(Tier)]
    named = [name for name in scope.to or () if name not in tiers]
    return stated(
        categories=scope.data,
        tiers=tiers or None,
        recipients=named or None,
        purposes=scope.purpose,
        agents=scope.agent,
        saved=scope.saved,
    )


def _grant(grant: Grant) -> JsonObject:
    match = {"categories": grant.data, "recipients": [grant.to]}
    match |= stated(purposes=grant.purpose and [grant.purpose], agents=grant.agent and [grant.agent])
    return {
        "id": grant.id,
        "title": f"{grant.agent or 'Any agent'} may use {grant.to}.{grant.tool or '*'} as you allowed",
        "match": match,
        "effect": "allow",
        "priority": 900,
        "enabled": True,
        "source": "grant",
        **stated(expiresAt=milliseconds(grant.expires)),
    }
