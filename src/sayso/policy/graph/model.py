"""The keys of a consent graph, under ConsentGraph's class names. Unknown keys are errors."""

from itertools import combinations
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sayso.terms import JsonObject

LISTS = ("autonomous", "requires_approval", "blocked")


def is_comment(key: object) -> bool:
    return isinstance(key, str) and key.startswith("_")


def _uncommented(data: Any) -> Any:
    return {k: v for k, v in data.items() if not is_comment(k)} if isinstance(data, dict) else data


class GraphSection(BaseModel):
    """Base class for the sections of a graph. Keys that start with `_` are comments."""

    model_config = ConfigDict(
        extra="forbid",
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        json_schema_extra={"patternProperties": {"^_": {}}},
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        return _uncommented(data)


class ConsentDomain(GraphSection):
    """The actions of one domain, sorted into three lists."""

    autonomous: list[str] = []
    """Actions that are SILENT."""
    requires_approval: list[str] = []
    """Actions that are FORCED, or VISIBLE at high confidence."""
    blocked: list[str] = []
    """Actions that are BLOCKED, in any letter case."""
    trust_level: str = "medium"
    """For display only: low, medium, high or critical."""
    control_mappings: list[str] | None = None
    """For display only: control ids, such as AC-6."""
    delegation_allowed: bool | None = None
    """Whether this domain may be handed to a delegate."""

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        # To ConsentGraph `{}` is an unknown domain, but one that holds only a comment is a known one.
        return (_uncommented(data) or {"trust_level": "medium"}) if isinstance(data, dict) and data else data

    @model_validator(mode="after")
    def _each_action_in_one_list(self) -> Self:
        for first, second in combinations(LISTS, 2):
            if both := sorted(set(getattr(self, first)) & set(getattr(self, second))):
                raise ValueError(f"`{both[0]}` is in both `{first}` and `{second}`. Keep it in one")
        return self


class ConsentDecay(GraphSection):
    """How often the graph must be reviewed."""

    enabled: bool = False
    """Whether SILENT actions are enforced as VISIBLE while a review is overdue."""
    review_interval_days: int = Field(default=30, ge=1)


class ConsentGraphMetadata(GraphSection):
    """Notes about the graph, which decide nothing."""

    version: str = "0.1.0"
    description: str | None = None
    owner: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    compliance_profile: str | None = None
    agent_id: str | None = None
    # ConsentGraph's published schema has these two, though its code reads neither.
    created: str | None = None
    last_reviewed: str | None = None
    """Not used: decay goes by the top-level `last_reviewed`."""


class Boundary(GraphSection):
    """The tenants and hosts that calls may reach."""

    allowed_tenants: list[str] | None = None
    """Tenant ids or patterns. Left out, any tenant is inside."""
    allowed_endpoints: list[str] | None = None
    """Hosts or patterns, such as *.example.com. Left out, any host is inside."""
    deny_cross_boundary: bool = False
    """Whether a call outside is BLOCKED. Otherwise it is at least VISIBLE."""


class TrustedAgent(GraphSection):
    """An agent that work may be delegated to."""

    agent_id: str
    """The delegate's agent name."""
    graph_path: str
    """The delegate's own graph, relative to this file."""
    domains_allowed: list[str] = []
    requires_approval: bool = False
    """Whether each of the delegate's calls is at least FORCED."""


class Delegation(GraphSection):
    """Which agents work may be delegated to, and how far."""

    trusted_agents: list[TrustedAgent] = []
    max_delegation_depth: int = Field(default=1, ge=1)
    """How many hand-offs may follow each other from here. With 1, a delegate cannot delegate."""


class ConsentGraph(GraphSection):
    """What an agent may do alone, must ask about, or may never do."""

    schema_url: str | None = Field(default=None, alias="$schema", exclude=True)
    domains: Annotated[dict[str, ConsentDomain], BeforeValidator(_uncommented)] = {}
    consent_decay: ConsentDecay = Field(default_factory=ConsentDecay)
    last_reviewed: str | None = None
    """YYYY-MM-DD. `sayso graph review` sets it."""
    metadata: ConsentGraphMetadata | None = None
    boundary: Boundary | None = None
    delegation: Delegation | None = None


def json_schema() -> JsonObject:
    """The graph's JSON Schema, for editors. data/graph.schema.json is this, written out."""
    schema = ConsentGraph.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for rules in section["properties"].values():
            rules.pop("title", None)
    schema["properties"]["domains"]["patternProperties"] = {"^_": {}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Consent graph"}
