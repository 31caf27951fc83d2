"""The owner's changes to policy.yaml. Each is checked before it is written, and recorded."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import ValidationError

from sayso.adapters import policy_file
from sayso.errors import InputError
from sayso.firewall.firewall import Firewall
from sayso.home import write_private
from sayso.policy import bundled, sentences
from sayso.policy.model import Budget, Rule
from sayso.policy.policy import Policy
from sayso.terms import JsonObject, Tier

_ONE_AT_A_TIME = threading.RLock()


def compiled(policy: Policy, sentence: str, now: float) -> Rule:
    return sentences.compile_sentence(
        sentence,
        recipients=policy.names,
        data_types=policy.data_types,
        agents=policy.file.agents,
        now=datetime.fromtimestamp(now, UTC).astimezone(),
    )


def add(
    firewall: Firewall, section: str, entries: list[JsonObject], record: JsonObject | None = None
) -> None:
    _write(firewall, lambda: policy_file.with_entries(firewall.policies.path, section, entries), record)


def save_rule(firewall: Firewall, rule_id: str, written: JsonObject) -> Rule:
    """Add a rule, or replace the one with that id."""
    try:
        rule = Rule.model_validate({**written, "id": rule_id})
    except ValidationError as error:
        raise InputError(f"That is not a rule: {error.errors()[0]['msg']}.") from None
    if any(rule_id == packed.id for packed in firewall.policy.tightenings):
        raise InputError("That rule comes with a pack. Outrank it with a rule of yours, or edit `extends`.")
    with _ONE_AT_A_TIME:
        place, own = _place(firewall.policy, rule_id) or (None, None)
        if place and place[0] == "agents":
            written = {key: value for key, value in written.items() if key != "agent"}
        written = written if own and own.id is None else {**written, "id": rule_id}
        record = {"event": "rule changed" if place else "rule added", "rule": written}
        if place is None:
            add(firewall, "rules", [written], record)
        else:
            _write(firewall, lambda: policy_file.with_keys(firewall.policies.path, place, written), record)
    return rule


def switch_rule(firewall: Firewall, rule_id: str, *, on: bool) -> None:
    """A bundled rule is turned off by a copy of it in the file, which goes again when it is turned on."""
    with _ONE_AT_A_TIME:
        policy = firewall.policy
        if not (
            rule := next((r for r in (*policy.listed_rules, *policy.tightenings) if r.id == rule_id), None)
        ):
            raise InputError("There is no rule with that id. A grant cannot be turned off: revoke it.")
        if rule.enabled == on:
            return
        rule = rule.model_copy(update={"enabled": on})
        if any(rule.model_dump() == usual.model_dump() for usual in bundled.base("recommended").rules):
            remove_rule(firewall, rule_id)
        else:
            written = rule.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"id"})
            save_rule(firewall, rule_id, written)


def remove_rule(firewall: Firewall, rule_id: str) -> None:
    with _ONE_AT_A_TIME:
        place, own = _place(firewall.policy, rule_id) or (None, None)
        if place is None:
            switch_rule(firewall, rule_id, on=False)
            return
        record = {"event": "rule removed", "rule": own and sentences.as_written(own)}
        _write(firewall, lambda: policy_file.without(firewall.policies.path, place), record)


def set_tier(firewall: Firewall, recipient: str, tier: Tier) -> None:
    policy = firewall.policy
    upstream = policy.upstreams.get(recipient)
    if tier is Tier.SELF and not (upstream and upstream.command):
        raise InputError("The hard lines end at tier self, so only a local server can be made self here.")
    record = {"event": "tier set", "recipient": recipient, "tier": tier.value}
    section, parties = (
        ("upstreams", policy.file.upstreams) if upstream else ("recipients", policy.file.recipients)
    )
    if recipient not in (ids := [party.id for party in parties]):
        add(firewall, section, [{"id": recipient, "tier": tier}], record)
        return
    place, path = (section, ids.index(recipient)), firewall.policies.path
    _write(firewall, lambda: policy_file.with_keys(path, place, {"tier": tier}, keep_others=True), record)


def set_keys(firewall: Firewall, place: policy_file.Place, keys: JsonObject) -> None:
    """Change some keys of the mapping at `place`, which is empty for the top of the file."""
    record = {"event": "settings changed", "place": list(place), "keys": keys}
    path = firewall.policies.path
    _write(firewall, lambda: policy_file.with_keys(path, place, keys, keep_others=True), record)


def add_budget(firewall: Firewall, agent: str, budget: JsonObject) -> None:
    place, record = ("agents", agent, "budgets"), {"event": "budget added", "agent": agent, "budget": budget}
    _write(firewall, lambda: policy_file.with_entry(firewall.policies.path, place, budget), record)


def remove_budget(firewall: Firewall, agent: str, budget: Budget) -> None:
    with _ONE_AT_A_TIME:
        listed = firewall.policy.file.agents.get(agent)
        if listed is None or budget not in listed.budgets:
            raise InputError("That agent has no such budget. `sayso agents` shows them.")
        place = ("agents", agent, "budgets", listed.budgets.index(budget))
        record = {"event": "budget removed", "agent": agent, "budget": budget.model_dump()}
        _write(firewall, lambda: policy_file.without(firewall.policies.path, place), record)


def _place(policy: Policy, rule_id: str) -> tuple[tuple[str | int, ...], Rule] | None:
    """Where the file has a rule, by its id or by the name that its place gives it."""
    lists = {("rules",): policy.file.rules}
    for path, rules in (
        *lists.items(),
        *((("agents", n, "rules"), a.rules) for n, a in policy.file.agents.items()),
    ):
        for n, rule in enumerate(rules):
            if rule_id == (rule.id or f"{'.'.join(path)}[{n}]"):
                return (*path, n), rule
    return None


def _write(firewall: Firewall, edited: Callable[[], str], record: JsonObject | None) -> None:
    path = firewall.policies.path
    with _ONE_AT_A_TIME:
        try:
            write_private(path, edited())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from None
    if record:
        firewall.record({"kind": "policy", **firewall.redact(record)})
