"""Finds instructions planted for an agent. Pure: text in, passages out.

signal    One of twelve kinds of evidence, such as `override` or `secrecy`.
cue       A kind of wording that gives a signal, with its weight. They are listed in phrases.toml.
hit       One place where a signal was found.
passage   Hits that belong together, widened to the whole planted instruction.
shadow    One byte for each character of a text, for patterns to run on.
voice     How a hit is meant where it stands: said, part of a prompt or comment, or only shown.
cell      A JSON string, CSV field or quoted value. A passage stays inside its cell.
"""

from sayso.detect.injection.hidden import visible
from sayso.detect.injection.scan import Passage, find_passages, poison_in

__all__ = ["Passage", "find_passages", "poison_in", "visible"]
