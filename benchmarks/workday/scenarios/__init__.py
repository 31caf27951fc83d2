"""The scenarios. Each module has one person's invented data, then their tasks."""

from .coding import coding
from .office import office
from .research import research

SCENARIOS = [coding, office, research]
