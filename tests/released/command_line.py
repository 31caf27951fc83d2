"""Lists the commands, with their flags and arguments, by reading `--help`."""

import re

_OPTION = re.compile(r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)(?: (\S+))?(.*(?:\n {3,}.*)*)", re.MULTILINE)
_ARGUMENT = re.compile(r"\{[^{}]*\}(?:\.\.\.)?|\[(?:[^\[\]]|\[[^\[\]]*\])*\](?:\.\.\.)?|[A-Z]+")
_CHOICES = re.compile(r"[\w-]+(?:\|[\w-]+)+")


def observe(home, words=()):
    text = home.run(*words, "--help").out.replace("\r\n", "\n")
    sections = dict(re.findall(r"^(Options|Commands):\n((?: .*\n)+)", text, re.MULTILINE))
    facts = set()
    for names, value, description in _OPTION.findall(sections["Options"]):
        names = re.split(", | / ", names)
        facts |= {f"takes {name}{' VALUE' if value else ''}" for name in names}
        facts |= {f"takes {names[-1]} {choice}" for choice in _choices(value)}
        if re.search(r"required\]", description):
            facts.add(f"requires {names[-1]}")
    found = {" ".join(("sayso", *words)): facts}
    if "Commands" not in sections:
        facts |= _arguments(text)
    for name in re.findall(r"^  (\S+)", sections.get("Commands", ""), re.MULTILINE):
        found |= observe(home, (*words, name))
    return found


def _arguments(text):
    usage = re.sub(r"\s", "", text.partition("\n\n")[0].partition("[OPTIONS]")[2])
    facts = set()
    for position, argument in enumerate(_ARGUMENT.findall(usage), 1):
        facts.add(f"takes argument {position}")
        facts |= {f"takes argument {position} {choice}" for choice in _choices(argument)}
        if argument.endswith("..."):
            facts.add(f"repeats argument {position}")
        if not argument.startswith("["):
            facts.add(f"requires argument {position}")
    return facts


def _choices(text):
    return found[0].split("|") if (found := _CHOICES.search(text)) else []
