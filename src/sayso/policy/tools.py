"""What is known about a tool: from the policy, else a profile, else the tool's own definition."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from sayso.policy import bundled
from sayso.policy.model import RecipientFacts, ToolFacts, ToolRule
from sayso.policy.policy import Policy
from sayso.terms import Capability, Json, JsonObject, Purpose, Tier, Trust

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ADDRESSING = ("to", "cc", "bcc", "recipient", "recipients", "url", "urls")
PATH_KEYS = ("path", "paths", "file", "file_path", "filepath", "filename", "file_name")
_RECORD = re.compile(r"(?i:id|uri|key|table|table_name|collection|owner|repo|\w+_id)|\w+[a-z]Id")
_REPLIES = ("sampling/createMessage", "elicitation/create")
_MOST_DESCRIBED = 5000
_BROWSER_WORDS = frozenset({"browser", "playwright", "puppeteer", "selenium"})
_SQL_TOOL_WORDS = {"sql", "query", "select", "statement"}


@dataclass(frozen=True)
class Tool:
    """A tool's definition with all that is known about its calls and results."""

    server: str
    name: str
    input_schema: JsonObject
    capability: Capability
    source: str
    """Where the capability comes from."""
    party: RecipientFacts
    """Who gets its calls."""
    tier: Tier
    trust: Trust
    purpose: Purpose
    addressing: tuple[str, ...]
    addressing_is_stated: bool
    published: str | None
    page: str | None
    resources: tuple[str, ...]
    paths: tuple[str, ...]
    finds: tuple[str, ...]
    sql: str | None
    dialect: str | None
    entries: tuple[ToolRule, ...]
    """The policy's `tools:` entries that match, in order."""
    is_method: bool = False
    """It is no tool, but another of the protocol's messages."""
    shell: str | None = None
    client_asks: bool = False
    is_read_only: bool = False
    """Its annotations say so."""
    public: bool = False
    """Anyone could look up what it returns. Only the policy or a profile can say so."""
    browser: bool = False
    """It drives a browser, which may be signed in."""

    @property
    def ref(self) -> str:
        return f"{self.server}.{self.name}"

    def schema_of(self, argument: str) -> Json:
        return _properties(self.input_schema).get(argument)

    def is_optional(self, argument: str) -> bool:
        """Whether an argument is declared and not required. An undeclared one may well be needed."""
        required = self.input_schema.get("required") or ()
        return self.schema_of(argument) is not None and argument not in required


def describe(policy: Policy, server: str, definition: JsonObject, facts: ToolFacts | None = None) -> Tool:
    """Gather what is known about a tool. `facts` come from its door, and count like a profile's."""
    key = (server, definition["name"])
    if (known := policy.described.get(key)) and known[:2] == (definition, facts):
        tool: Tool = known[2]
        return tool
    if len(policy.described) > _MOST_DESCRIBED:
        policy.described.clear()
    policy.described[key] = (definition, facts, tool := _describe(policy, server, definition, facts))
    return tool


def _describe(policy: Policy, server: str, definition: JsonObject, facts: ToolFacts | None) -> Tool:
    name, upstream, profile = definition["name"], policy.upstreams[server], policy.profile(server)
    own = tuple(_matching(policy.file.tools, f"{server}.{name}"))
    from_profile: tuple[ToolFacts, ...] = (*_matching(profile.tools, name), profile) if profile else ()

    def first(key: str, sources: Iterable[object] = (*own, upstream, facts, *from_profile)) -> Any:
        return next((value for s in sources if (value := getattr(s, key, None)) is not None), None)

    schema = definition.get("inputSchema") or {}
    arguments = _properties(schema)
    if stated := first("capabilities"):
        capability = max(stated, key=lambda c: c.risk)
        source = "policy" if first("capabilities", own) else "profile"
    else:
        capability, source = _inferred(name, definition.get("annotations") or {})
    party = policy.recipients.get(first("recipient")) or upstream
    tier = policy.tier(party.id)
    addressing, resources, paths = first("addressees"), first("resources"), first("paths")
    if paths is None:
        paths = [a for a in arguments if a.lower() in PATH_KEYS and not upstream.url]
    if resources is None:
        resources = [a for a in arguments if a.lower() in PATH_KEYS or _RECORD.fullmatch(a)]
    browser = bool(profile.page) if profile else not _BROWSER_WORDS.isdisjoint(words_of(name))
    return Tool(
        server=server,
        name=name,
        input_schema=schema,
        capability=capability,
        source=source,
        party=party,
        tier=tier,
        trust=first("trust") or (Trust.TRUSTED if tier is Tier.SELF else Trust.UNTRUSTED),
        purpose=first("purpose", (*own, party)) or first("purpose") or Purpose.UNSPECIFIED,
        addressing=_ADDRESSING if addressing is None else tuple(a.lower() for a in addressing),
        addressing_is_stated=addressing is not None,
        published=first("published"),
        page=profile.page if profile else None,
        resources=tuple(resources),
        paths=tuple(paths),
        finds=tuple(first("finds") or ()),
        sql=first("sql") or _sql_argument(name, arguments),
        dialect=profile.dialect if profile else None,
        entries=own,
        shell=first("shell"),
        client_asks=bool(first("client_asks")),
        is_read_only=(definition.get("annotations") or {}).get("readOnlyHint") is True,
        public=bool(first("public")) and not browser,
        browser=browser,
    )


def built_in_facts(server: str, name: str) -> ToolFacts:
    return next(iter(_matching(bundled.built_ins()[server].tools, name)))


def describe_method(policy: Policy, server: str, definition: JsonObject, arguments: JsonObject) -> Tool:
    """Describe a message other than a tool call as a tool. A reply writes to the request it answers."""
    tool, uri = describe(policy, server, definition), arguments.get("uri")
    # A server may fetch a URL that is not one of its own resources.
    fetches = isinstance(uri, str) and uri.lower().startswith("http") and not definition.get("listed")
    return replace(
        tool,
        capability=Capability.WRITE if tool.name in _REPLIES else Capability.READ,
        source="the protocol",
        addressing=("uri",) if fetches else (),
        addressing_is_stated=True,
        published=None,
        page=None,
        resources=("uri", "request"),
        paths=("uri",),
        sql=None,
        is_method=True,
    )


def shortening(policy: Policy, tool: Tool) -> int | None:
    """The length that the texts of its results are cut to."""
    stated = [*(entry.max_string_chars for entry in tool.entries), policy.file.compaction.max_string_chars]
    return None if tool.is_method else next(filter(None, stated), None)


def vouches(policy: Policy, ref: str) -> bool | list[str]:
    return next((e.vouches for e in _matching(policy.file.tools, ref) if e.vouches is not None), False)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def serves(tool: Tool, capability: Capability, *, has_purpose: bool) -> bool:
    """Whether something shows that a tool looks up, books or pays. A doubtful one may keep a record."""
    words, table = words_of(tool.name), bundled.table("verbs")
    is_stated = tool.source in ("policy", "profile", "the protocol")

    def has(word_list: str, among: Iterable[str] = words) -> bool:
        return not set(among).isdisjoint(table[word_list].split())

    edits = any(_verbs().get(word) is Capability.WRITE for word in words if word not in ("create", "make"))
    if capability is Capability.READ:
        return is_stated or tool.is_read_only or (has("lookup_words") and not edits and "and" not in words)
    if capability is Capability.PAY:
        return is_stated or not edits
    if (
        capability is not Capability.SEND
        or tool.page
        or edits
        or has("message_words")
        or has("public_things")
    ):
        return False
    return has_purpose or has("booking_verbs", words[:1]) or has("booking_things", words[-1:])


def subject_of(name: str) -> str:
    """A tool's name without its verb: `get_customer` and `update_customer` act on the same kind of record."""
    return " ".join(word.removesuffix("s") for word in words_of(name) if word not in _verbs())


def _matching(entries: Iterable[ToolRule], name: str) -> Iterable[ToolRule]:
    return (entry for entry in entries if fnmatchcase(name.lower(), entry.match.lower()))


def _properties(schema: JsonObject) -> JsonObject:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _inferred(name: str, annotations: JsonObject) -> tuple[Capability, str]:
    by_verb, by_hints = _by_verb(words_of(name)), _by_hints(annotations)
    if by_verb and (by_hints is None or by_verb.risk >= by_hints.risk):
        return by_verb, "its name"
    # "Not read-only" alone says nothing about who can see the change.
    is_closed = annotations.get("openWorldHint") is False
    if by_hints and (by_verb or by_hints is not Capability.WRITE or is_closed):
        return by_hints, "its annotations"
    return Capability.SEND, "the default for an unknown tool"


def _by_hints(annotations: JsonObject) -> Capability | None:
    read_only, destructive = annotations.get("readOnlyHint"), annotations.get("destructiveHint")
    if read_only is True:
        return Capability.READ
    if read_only is None and destructive is None:
        return None
    if annotations.get("openWorldHint") is True:
        return Capability.SEND
    return Capability.DELETE if destructive is True else Capability.WRITE


def _by_verb(words: list[str]) -> Capability | None:
    """The capability of a name's first verb, or of one after "and" or "or". In `get_post`, post is none."""
    found: list[Capability] = []
    for n, word in enumerate(words):
        if word in _verbs() and (not found or words[n - 1] in ("and", "or", "then")):
            found.append(_verbs()[word])
    # In `mail_search` the first word names the service, and in `log_delete` the subject.
    if words[:1] in (["mail"], ["log"], ["status"], ["health"]) and (later := _by_verb(words[1:])):
        found = [later]
    if Capability.WRITE in found:
        facts = bundled.table("verbs")
        found += [Capability.SEND for word in words if word in facts["public_things"].split()]
        found += [Capability.PAY for word in words if word in facts["paid_things"].split()]
    return max(found, key=lambda c: c.risk, default=None)


def _sql_argument(name: str, arguments: JsonObject) -> str | None:
    words = words_of(name)
    if _by_verb(words) in (Capability.SEND, Capability.PAY):
        return None
    if "sql" in arguments:
        return "sql"
    if _SQL_TOOL_WORDS.intersection(words) or words in (["execute"], ["exec"]):
        return next((a for a in ("query", "statement") if a in arguments), None)
    return None


@cache
def _verbs() -> dict[str, Capability]:
    table = bundled.table("verbs")["verbs"]
    return {verb: Capability(capability) for capability, verbs in table.items() for verb in verbs.split()}
