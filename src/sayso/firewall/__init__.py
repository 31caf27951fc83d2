"""The choke point. Every door hands its calls to `Firewall`. Start reading at `pipeline.py`."""

from sayso.firewall.arguments import Cleared
from sayso.firewall.call import Attempt, Call, Waiting
from sayso.firewall.firewall import Firewall

__all__ = ["Attempt", "Call", "Cleared", "Firewall", "Waiting"]
