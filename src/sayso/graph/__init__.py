"""ConsentGraph's Python API: `from sayso.graph import …` takes the place of `from consentgraph import …`.

These functions advise. To have a graph enforced, name it under `graph:` in the policy.
"""

from sayso import __version__
from sayso.adapters.graph_file import GraphError
from sayso.graph.config import AegisConfig, ConsentGraphConfig, set_default_config
from sayso.graph.consent import (
    check_consent,
    check_decay,
    get_consent_summary,
    get_override_stats,
    load_graph,
    log_override,
)
from sayso.graph.schema import ConsentDomain, ConsentGraph, ConsentGraphMetadata, validate_graph
from sayso.policy.graph import ConfidenceError

__all__ = [
    "AegisConfig",
    "ConfidenceError",
    "ConsentDomain",
    "ConsentGraph",
    "ConsentGraphConfig",
    "ConsentGraphMetadata",
    "GraphError",
    "__version__",
    "check_consent",
    "check_decay",
    "get_consent_summary",
    "get_override_stats",
    "load_graph",
    "log_override",
    "set_default_config",
    "validate_graph",
]
