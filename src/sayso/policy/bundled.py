"""The tables of facts that ship with the package."""

from functools import cache
from importlib.resources import files

from ruamel.yaml import YAML

from sayso.policy.model import Base, Profile
from sayso.terms import Json

BASES = ("recommended", "strict", "gdpr", "ccpa", "hipaa")


@cache
def table(name: str) -> Json:
    return YAML(typ="safe").load((files(__package__) / "data" / f"{name}.yaml").read_text("utf-8"))


@cache
def words(name: str) -> frozenset[str]:
    """One of the word lists in verbs.yaml."""
    return frozenset(table("verbs")[name].split())


@cache
def base(name: str) -> Base:
    return Base.model_validate(table(name))


@cache
def built_ins() -> dict[str, Profile]:
    """The servers that a client's own tools are counted to."""
    return {name: Profile.model_validate(facts) for name, facts in table("built_in_tools").items()}


@cache
def profiles() -> dict[str, Profile]:
    return {name: Profile.model_validate(facts) for name, facts in table("profiles").items()}
