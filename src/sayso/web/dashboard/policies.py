"""The policies' page: rules, grants, budgets and the consent graph."""

from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from sayso.adapters.policy_file import line_of
from sayso.doors.http.context import Body, Here
from sayso.errors import InputError
from sayso.owner import policy_edits
from sayso.policy import sentences
from sayso.policy.checks import action
from sayso.policy.graph.tiers import review_status
from sayso.policy.model import Budget
from sayso.store.db.database import new_id
from sayso.store.repos.grants import spent
from sayso.terms import DEFAULT_AGENT, NAME, JsonObject, Purpose
from sayso.web.compat import policies
from sayso.web.dashboard.rendering import page, part

router = APIRouter()
_ITEM = "item:"


class SimulationForm(Body):
    what: str = Field(max_length=200)
    """A data type, or `item:` and the key of a saved item."""
    to: str = Field(pattern=r"^[!-~]{1,300}$")
    purpose: Purpose | None = None
    agent: str = Field(default=DEFAULT_AGENT, pattern=f"^{NAME}$")


class AgentsBudget(Body):
    agent: str = Field(pattern=f"^{NAME}$")
    budget: Budget


@router.get("/policies")
def policies_page(here: Here) -> Response:
    firewall, now = here.firewall, here.firewall.clock()
    store, policy = firewall.store, firewall.policy
    with store.database.read() as connection:
        grants = store.grants.kept(connection, now)
        budgets = [
            (name, one, action.used(one, spent(connection, name, now), now)[0])
            for name, agent in policy.file.agents.items()
            for one in agent.budgets
        ]
    graph = policy.graphs.root if policy.graphs else None
    return page(
        here,
        "/policies",
        rules=policies.rules(firewall),
        packed={rule.id for rule in policy.tightenings},
        grants=grants,
        budgets=budgets,
        graph=graph,
        review=graph and review_status(graph, datetime.fromtimestamp(now, UTC).date()),
        items=sorted(store.saved_items()),
        purposes=list(Purpose),
    )


@router.post("/dashboard/policies/reading")
def read_sentence(body: policies.SentenceBody, here: Here) -> Response:
    """Nothing is saved. A sentence that is not understood is an ordinary outcome here, not a fault."""
    policy = here.firewall.policy
    try:
        rule = policy_edits.compiled(policy, body.text, here.firewall.clock())
    except InputError as error:
        return part("reading", rule=None, fault=str(error))
    reading, line = sentences.in_words(rule, policy.names), line_of(sentences.as_written(rule))
    return part("reading", rule=rule, reading=reading, line=line, text=body.text)


@router.post("/dashboard/policies/sentences")
def add_sentence(body: policies.SentenceBody, here: Here) -> JsonObject:
    firewall = here.firewall
    rule = policy_edits.compiled(firewall.policy, body.text, firewall.clock())
    # With an id, its buttons still mean it after an earlier rule is removed.
    return {"id": policy_edits.save_rule(firewall, new_id("p"), sentences.as_written(rule)).id}


@router.post("/dashboard/policies/trial")
def try_value(body: SimulationForm, here: Here) -> Response:
    what = (
        {"item_id": body.what.removeprefix(_ITEM)} if body.what.startswith(_ITEM) else {"category": body.what}
    )
    trial = policies.SimulationBody.model_validate(
        {**what, "recipient_id": body.to, "purpose": body.purpose, "agent": body.agent}
    )
    return part("trial", found=policies.simulate(trial, here))


@router.post("/dashboard/budgets")
def add_budget(body: AgentsBudget, here: Here) -> JsonObject:
    policy_edits.add_budget(here.firewall, body.agent, body.budget.model_dump())
    return {"ok": True}


@router.post("/dashboard/budgets/remove")
def remove_budget(body: AgentsBudget, here: Here) -> JsonObject:
    policy_edits.remove_budget(here.firewall, body.agent, body.budget)
    return {"ok": True}
