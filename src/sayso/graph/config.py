"""Where the graph and its logs are."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sayso.policy.graph import THRESHOLD, ConfidenceError, check_fraction

GRAPH_VARIABLE = "CONSENTGRAPH_GRAPH_PATH"
LOG_VARIABLE = "CONSENTGRAPH_LOG_DIR"
THRESHOLD_VARIABLE = "CONSENTGRAPH_CONFIDENCE_THRESHOLD"


def _folder() -> Path:
    return Path.home() / ".consentgraph"


@dataclass
class ConsentGraphConfig:
    """The paths of a graph and its logs, and the confidence from which an action needs no approval."""

    graph_path: str | os.PathLike[str] = field(default_factory=lambda: str(_folder() / "consent-graph.json"))
    log_dir: str | os.PathLike[str] = field(default_factory=lambda: f"{_folder() / 'logs'}{os.sep}")
    confidence_threshold: float = THRESHOLD

    def graph_file(self) -> Path:
        return _expanded(self.graph_path)

    def attempt_log_path(self) -> str:
        return str(_expanded(self.log_dir) / "consent-attempts.jsonl")

    def override_log_path(self) -> str:
        return str(_expanded(self.log_dir) / "consent-overrides.jsonl")


AegisConfig = ConsentGraphConfig

_default: ConsentGraphConfig | None = None


def set_default_config(config: ConsentGraphConfig | None) -> None:
    """Set the config of calls that pass none. None goes back to the built-in one."""
    global _default
    _default = config


def in_effect(config: ConsentGraphConfig | None) -> ConsentGraphConfig:
    return config or _default or ConsentGraphConfig()


def from_environment() -> ConsentGraphConfig:
    """The paths for commands and the MCP server. As in ConsentGraph, the library reads no variable."""
    config = ConsentGraphConfig()
    config.graph_path = os.environ.get(GRAPH_VARIABLE) or config.graph_path
    config.log_dir = os.environ.get(LOG_VARIABLE) or config.log_dir
    return config


def threshold_from_environment() -> float:
    try:
        threshold = float(os.environ.get(THRESHOLD_VARIABLE) or THRESHOLD)
        check_fraction(threshold, THRESHOLD_VARIABLE)
    except ValueError:
        raise ConfidenceError(f"Set {THRESHOLD_VARIABLE} to a number from 0 to 1, or unset it.") from None
    return threshold


def _expanded(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:  # `~name` is no user's home
        return Path(path)
