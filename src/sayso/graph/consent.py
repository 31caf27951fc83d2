"""ConsentGraph's functions. Each reads and validates the graph afresh, and raises GraphError if it is bad."""

from datetime import date, datetime

from sayso.adapters.graph_file import GraphFile, exists, parse_graph, read_graph
from sayso.graph import records
from sayso.graph.config import AegisConfig, ConsentGraphConfig, in_effect, set_default_config
from sayso.policy.graph import ENOUGH, review_status, tally, tier_of
from sayso.terms import ActionTier, JsonObject

__all__ = [
    "AegisConfig", "ConsentGraphConfig", "check_consent", "check_decay", "get_consent_summary",
    "get_override_stats", "load_graph", "log_override", "set_default_config",
]  # fmt: skip

GUIDANCE = {
    ActionTier.SILENT: "Go ahead. The owner need not be told.",
    ActionTier.VISIBLE: "Go ahead, and tell the owner afterwards.",
    ActionTier.FORCED: "Ask the owner first, and act only on their approval.",
    ActionTier.BLOCKED: "Do not do this. Alert the owner that it was attempted.",
}
_NO_GRAPH = '{"domains": {}, "consent_decay": {"enabled": false}}'
_MOST_LISTED = 5


def check_consent(
    domain: str, action: str, confidence: float = 0.5, config: ConsentGraphConfig | None = None
) -> str:
    """The action's tier: "SILENT", "VISIBLE", "FORCED" or "BLOCKED". It is recorded before it is returned.

    Raises:
        ConfidenceError: The confidence is not from 0 to 1.
        SaysoError: The check cannot be recorded.
    """
    tier: str = evaluate(domain, action, confidence, in_effect(config))["tier"]
    return tier


def evaluate(domain: str, action: str, confidence: float, config: ConsentGraphConfig) -> JsonObject:
    """A recorded check, in the shape of the MCP tool's reply."""
    tier, reason = tier_of(read(config).graph, domain, action, confidence, config.confidence_threshold)
    records.record_evaluation(config, domain, action, confidence, tier.value, reason.value)
    asked = {"domain": domain, "action": action, "confidence": confidence}
    return {"tier": tier.value, **asked, "guidance": GUIDANCE[tier]}


def log_override(
    domain: str, action: str, reason: str, operator_decision: str, config: ConsentGraphConfig | None = None
) -> None:
    """Record what the owner decided: "approved", "denied" or "modified". It changes no tier."""
    records.record_override(in_effect(config), domain, action, reason, operator_decision)


def load_graph(config: ConsentGraphConfig | None = None) -> JsonObject:
    """The graph as it is written, comments included. A missing file is a graph with no domains."""
    return read(config).data


def check_decay(config: ConsentGraphConfig | None = None) -> tuple[bool, str]:
    """Whether a review is due, and a message that says why."""
    return review_status(read(config).graph, today())


def get_consent_summary(config: ConsentGraphConfig | None = None) -> str:
    """The graph as Markdown, laid out as ConsentGraph does, since programs put it in their prompts."""
    file = read(config)
    graph, blocks = file.graph, ["# Consent Graph Summary\n"]
    if not graph.domains:
        return f"{blocks[0]}\nNo domains configured."
    for name, lists in graph.domains.items():
        rows = {
            "✅ Autonomous:  ": lists.autonomous,
            "⚠️  Approval:    ": lists.requires_approval,
            "🚫 Blocked:     ": lists.blocked,
        }
        trust = file.data["domains"][name].get("trust_level", "unknown")
        blocks.append(f"## {name.upper()} (trust: {trust})")
        blocks += [*(f"  {label}{', '.join(actions or ['none'])}" for label, actions in rows.items()), ""]
    if graph.consent_decay.enabled:
        blocks.append(f"Consent Decay: enabled ({graph.consent_decay.review_interval_days}-day review cycle)")
        blocks.append(f"Last Reviewed: {file.data.get('last_reviewed', 'never')}")
    return "\n".join(blocks)


def get_override_stats(config: ConsentGraphConfig | None = None) -> str:
    """The actions most often approved and denied in the override log, as Markdown."""
    tallies = tally(records.overrides_in(in_effect(config)))
    if not tallies:
        return "No overrides logged yet."
    lines = []
    for decision, other, target in (("approved", "denied", "autonomous"), ("denied", "approved", "blocked")):
        ranked = sorted(tallies.items(), key=lambda pair: -pair[1][decision])[:_MOST_LISTED]
        rows = [
            f"  - {domain}/{action}: {decision} {counts[decision]}x"
            + (f" (but {other} {counts[other]}x)" if counts[other] else "")
            for (domain, action), counts in ranked
            if counts[decision] >= ENOUGH
        ]
        lines += [f"Often {decision}, so candidates for {target}:", *rows] if rows else []
    nothing = f"No action has been approved or denied {ENOUGH} times yet."
    return "\n".join(["# Override Analysis\n", *(lines or [nothing])])


def read(config: ConsentGraphConfig | None) -> GraphFile:
    path = in_effect(config).graph_file()
    return read_graph(path) if exists(path) else parse_graph(_NO_GRAPH, path)


def today() -> date:
    return datetime.now().astimezone().date()
