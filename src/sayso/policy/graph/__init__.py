"""Consent graphs: which tier an action has.

A graph sorts each *domain*'s *actions* into three lists. `tier_of` gives ConsentGraph's answer, which is
advice. `enforced_tier` is what a call gets: that answer, tightened by boundary, delegation and decay.
"""

from sayso.policy.graph.model import ConsentGraph
from sayso.policy.graph.tiers import (
    THRESHOLD,
    Graphs,
    HandOff,
    enforced_tier,
    review_status,
    tenants_in,
    tier_of,
)

__all__ = [
    "THRESHOLD", "ConsentGraph", "Graphs", "HandOff", "enforced_tier", "review_status", "tenants_in",
    "tier_of",
]  # fmt: skip
