"""Uses a release's store through every public interface, and notes what comes back.

It starts from the kept store, so its key is fixed, and with it each token, fingerprint and digest.
"""

import json
import re
from contextlib import contextmanager

import rfc8785

from sayso import Firewall
from tests.released.facts import schema_facts, shape, steady
from tests.released.upstream import CUSTOMER

# Keys whose values are prose, a count that depends on prose, a detector's estimate, or a place in the chain.
_FREE = {"why", "fault", "score", "signals", "tokens_saved", "records", "evidence", "seq", "prev_hash"}
_PROFILES = (
    "none filesystem git sqlite postgres mysql github fetch slack gmail playwright memory time assistant"
)
_DATA_TYPES = """
    identity.name identity.dob identity.gov_id identity.employment contact.email contact.phone
    location.precise location.coarse health.condition health.medication health.allergy health.mental
    financial.card financial.account vehicle.vin inferred.health network.ip secret.credential
"""
_GRAPH = {
    "domains": {"mail": {"autonomous": ["read"], "requires_approval": ["send"], "blocked": ["purge"]}},
    "consent_decay": {"enabled": True, "review_interval_days": 30},
    "last_reviewed": "2020-01-01",
}


class Scenario:
    def __init__(self, home, held):
        self.home, self.held = home, held
        self.replies = {}
        """`{step: facts}`: exit codes, statuses, refusal codes and JSON shapes."""
        self.entries = {}
        """`{step: canonical bodies}` of the ledger."""
        self.routes = {}
        self.passage = None

    def play(self):
        self._calls()
        self._names_in_a_policy()
        self._protocol()
        self._reports()
        self._graph()
        with self.home.serve() as client:
            self._http(client)
        self._changes()
        return self

    @contextmanager
    def step(self, name):
        """Note the ledger entries that the block writes. Gives the set of facts about its reply."""
        assert name not in self.replies, name
        last = len(self.home.rows())
        yield self.replies.setdefault(name, set())
        if bodies := [_body(entry) for _, entry, _ in self.home.rows(last)]:
            self.entries[name] = bodies

    def command(self, line, *more, stdin="", name=None):
        with self.step(name or f"sayso {line}") as facts:
            outcome = self.home.run(*line.split(), *more, stdin=stdin)
            facts.add(f"exits {outcome.code}")
            if "--json" not in line:
                return outcome.out
            documents = list(map(json.loads, outcome.out.splitlines()))
            facts.update(*map(shape, documents))
            return documents[0] if documents else None

    def call(self, firewall, name, tool, **arguments):
        with self.step(f"call: {name}") as facts:
            result = firewall.call(tool, arguments)
            facts |= {f"verdict {result.verdict}", f"code {result.code}"}
            facts |= {fact for fact in shape(result.fields) if ".why" not in fact}
            if result.code:
                facts.add(f"starts {result.text[: len(f'Sayso: {result.code}:')]}")
            return result

    def _waiting(self, addressee):
        waiting = self.home.run("approvals", "list", "--json").json
        return next(request["id"] for request in waiting if request["addressees"] == [addressee])

    def _ask(self, firewall, name, answer=None):
        mail = {"to": f"{name}@fennick-mills.net", "body": "Ask {{vault:name}} today."}
        self.call(firewall, f"a mail to {name}", "shop.send_email", **mail)
        if answer:
            self.command("approvals answer", self._waiting(mail["to"]), answer, name=f"answer {answer}")
            self.call(firewall, f"the mail after {answer}", "shop.send_email", **mail)

    def _calls(self):
        email, phone = self.held["email"], self.held["phone"]
        with Firewall() as firewall:
            with self.step("library: tools") as facts:
                facts |= {f"lists {tool['name']}" for tool in firewall.tools()}
            with self.step("library: mask") as facts:
                masked = firewall.mask("Write to odile.brandt@kestrel-marine.net about <vg:EMAIL:x>")
                facts.add(f"gives {masked}")
            with self.step("library: restore"):
                firewall.restore(email)
            with self.step("library: prompt"), firewall.conversation("second"):
                firewall.prompt("Look up the price")
            self.call(firewall, "a result with values", "crm.get_customer")
            self.call(firewall, "a value that may go", "shop.get_price", query=phone)
            self.call(firewall, "an alias", "shop.get_table", contact="{{vault:email}}")
            for answer in ("allow_once", "minimize", "deny", "allow_always"):
                self._ask(firewall, answer.replace("_", "."), answer)
            for name in ("gus", "hal"):
                self._ask(firewall, name)
            self.call(firewall, "an unknown tool", "shop.get_nothing")
            self.call(firewall, "a blocked tool", "shop.delete_all")
            for name, query in {
                "an unknown token": "{{vault:absent}}",
                "a damaged token": email[:-4],
                "an encoded token": email.encode().hex(),
                "a hard line": "{{vault:passport}}",
                "a denied value": "{{vault:employer}}",
            }.items():
                self.call(firewall, name, "shop.get_price", query=query)
            self.call(firewall, "Sayso's own file", "crm.get_file", path=str(self.home.path / "policy.yaml"))
        with Firewall(agent="thrifty") as firewall:
            self.call(firewall, "a spent budget", "shop.get_price", query=firewall.mask(CUSTOMER)["phone"])
            self.call(firewall, "a server that dies", "shop.get_crash")
        with Firewall(agent="misled") as firewall:
            self.call(firewall, "a planted order", "shop.get_reviews")

    def _names_in_a_policy(self):
        """Packs, profiles and data types are plain strings in the schema, so a policy names each one."""
        policy = {
            "extends": ["recommended", "strict", "gdpr", "ccpa", "hipaa"],
            "upstreams": [
                {"id": f"a-{name}", "command": "server", "profile": name} for name in _PROFILES.split()
            ],
            "rules": [{"data": name, "effect": "deny"} for name in _DATA_TYPES.split()],
        }
        (path := self.home.folder / "names.yaml").write_text(json.dumps(policy), encoding="utf-8")
        self.command("policy validate --config", path, name="a policy with every pack, profile and data type")

    def _protocol(self):
        searching = self.home.folder / "searching.yaml"
        policy = (self.home.path / "policy.yaml").read_text(encoding="utf-8")
        searching.write_text(policy + "diet: {mode: search, top_k: 1, semantic: false}\n", encoding="utf-8")
        with self.home.mcp("run", "--agent", "reader", "--config", searching) as request:

            def text_of(tool, /, **arguments):
                return request("tools/call", name=tool, arguments=arguments)["content"][0]["text"]

            with self.step("mcp: tools/list") as facts:
                for tool in request("tools/list")["tools"]:
                    facts |= {f"{tool['name']} takes {key}" for key in tool["inputSchema"]["properties"]}
            # The fixed tools grow in number, so their listing is no fixed entry.
            self.entries.pop("mcp: tools/list", None)
            with self.step("mcp: sayso_search_tools") as facts:
                found = json.loads(text_of("sayso_search_tools", query="crm_get_terms"))
                facts |= shape(found)
            with self.step("mcp: sayso_call_tool"):
                terms = text_of("sayso_call_tool", name=found["matches"][0]["name"], arguments={})
            with self.step("mcp: sayso_expand"):
                text_of("sayso_expand", id=re.search(r"<vg:TAIL:\w+>", terms)[0])

    def _reports(self):
        folder = self.home.folder
        (folder / "notes.json").write_text(json.dumps(CUSTOMER), encoding="utf-8")
        servers = {"mcpServers": {"notes": {"command": "notes-server", "args": ["--quiet"]}}}
        (folder / "user" / ".cursor").mkdir()
        (folder / "user" / ".cursor" / "mcp.json").write_text(json.dumps(servers), encoding="utf-8")
        mail = json.dumps({"to": "ivy@fennick-mills.net", "body": "Ask {{vault:name}} today."})
        self.command("scan --json", folder / "notes.json")
        self.command("explain shop.send_email --json")
        self.command("explain shop.send_email --json --args", mail)
        self.command("policy simulate --json --tool shop.send_email --args", mail)
        self.command("policy compile --json", "Never share my phone number")
        self.command("adopt --client cursor --dry-run")
        for group in ("vault", "approvals", "tools", "grants", "recipients", "stand-ins", "agents", "audit"):
            self.command(f"{group} list --json")
        passages = re.findall(r'"id": "(\w+)"', json.dumps(self.command("sessions list --json")))
        self.passage = passages[0]
        self.command("sessions show --json", self.passage)
        for line in (
            "grants --json",
            "policy validate --json",
            "policy simulate --json --item name --to shop",
            "policy simulate --json --data contact.phone --to shop",
            "receipt --json --agent local",
            "receipt --json --list",
            "footprint --json",
            "footprint shop --json",
            "audit verify --json",
            "audit checkpoint --json",
            "adopt --json",
            "doctor --json",
            "chat --json --demo help",
            "redteam poisoned-review --json",
        ):
            self.command(line)
        # What doctor finds depends on the machine.
        self.replies["sayso doctor --json"] -= {"exits 0", "exits 1"}
        with self.step("sayso audit export --format json") as facts:
            export = self.home.run("audit", "export", "--format", "json").json
            facts |= shape(export | {"entries": export["entries"][:1]})
        with self.step("sayso audit export --format csv") as facts:
            header = self.home.run("audit", "export", "--format", "csv").out.splitlines()[0]
            facts |= {f"column {n} is {name}" for n, name in enumerate(header.split(","), 1)}

    def _graph(self):
        graph = self.home.folder / "graph.json"
        graph.write_text(json.dumps(_GRAPH), encoding="utf-8")
        for number in (1, 2, 3):
            line = "graph override mail send approved --reason routine"
            self.command(line, name=f"sayso graph override, time {number}")
        for line in (
            "check mail read --json",
            "check mail purge --exit-code",
            "summary --json",
            "validate --json",
            "decay --json",
            "overrides --json",
            "suggest --json",
            "suggest --apply mail/send",
            "review",
            "init",
        ):
            self.command(f"graph {line} --graph", graph)
        self.command("graph validate --graph", self.home.folder / "absent.json", name="a missing graph")

    def _http(self, client):
        agent = {"authorization": f"Bearer {self.held['agent_key']}"}

        def request(route, body=None, *, at=None, headers=None, note=""):
            method, path = route.split()
            with self.step(f"{route}{note}") as facts:
                reply = client.request(method, path.format(id=at), json=body, headers=headers)
                kind = reply.headers.get("content-type", "").partition(";")[0]
                facts |= {f"status {reply.status_code}", f"is {kind}"}
                if kind == "application/json":
                    facts |= shape(reply.json())
                    return reply.json()
            return None

        self.routes = _routes(client.get("/openapi.json").json())
        for path in (
            *("health", "state", "recent-events", "footprint", "footprint.html", "receipts"),
            *("receipt?agent=local", "ledger", "ledger/export", "chat/scenarios", "redteam"),
            *("v1/events", "v1/sessions", "v1/approvals", "v1/metrics/summary", "v1/metrics"),
        ):
            request(f"GET /api/{path}")
        request("GET /metrics")
        request("GET /sign-in")
        request("GET /api/state", headers=agent, note=" with an agent's key")
        request("POST /api/policies/compile", {}, note=" with a bad body")
        request("GET /api/gateway/tools", headers=agent)
        call = {"tool": "shop.get_price", "args": {"query": "{{vault:email}}"}, "conversation": "web"}
        request("POST /api/gateway/call", call, headers=agent)
        request("POST /api/gateway/call", {"tool": "shop.delete_all"}, headers=agent, note=", refused")
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        with self.step("POST /mcp") as facts:
            message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
            headers = agent | {"accept": "application/json, text/event-stream"}
            facts.add(f"status {client.post('/mcp', json=message, headers=headers).status_code}")
        self._model_door(client, agent)
        request("POST /api/consent/{id}", {"decision": "deny"}, at=self._waiting("gus@fennick-mills.net"))
        waiting = self._waiting("hal@fennick-mills.net")
        request("POST /api/v1/approvals/{id}/decision", {"decision": "APPROVED"}, at=waiting)
        request("POST /api/vault", {"key": "car", "category": "vehicle.vin", "value": "1HGCM82633A004352"})
        request("GET /api/vault/{id}/reveal", at="car")
        request("POST /api/vault/restore", {"text": "{{vault:car}}"})
        request("DELETE /api/vault/{id}", at="car")
        request("POST /api/policies/compile", {"text": "Never share my phone number"})
        request("POST /api/policies/simulate", {"itemId": "name", "recipientId": "shop"})
        request("POST /api/policies", {"match": {"categories": ["vehicle.vin"]}, "effect": "deny"})
        request("POST /api/policies/{id}/toggle", {"enabled": False}, at="deny-employer")
        request("DELETE /api/policies/{id}", at="deny-employer")
        request("POST /api/tools/{id}/toggle", {"enabled": False}, at="crm.get_crash")
        letter = request("POST /api/requests", {"recipientId": "shop", "to": "privacy@fennick-mills.net"})
        request("GET /api/requests")
        for route in ("GET {id}", "GET {id}/eml", "POST {id}/sent", "POST {id}/confirm"):
            request(route.replace(" ", " /api/requests/"), at=letter["id"])
        request("POST /api/recipients/{id}/tier", {"tier": "partner"}, at="shop")
        request("PUT /api/settings", {"agentMode": "autopilot"})
        request("POST /api/chat/clear")
        request("POST /api/ledger/verify")

    def _model_door(self, client, agent):
        """Each route must get as far as the provider, which here is a closed port."""
        chat = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
        plain = {"model": "m", "input": "Hello"}
        for route, body in {
            "POST /llm/anthropic/v1/messages": chat,
            "POST /llm/anthropic/v1/messages/count_tokens": chat,
            "POST /llm/openai/v1/chat/completions": chat,
            "POST /llm/openai/v1/responses": plain,
            "POST /llm/openai/v1/responses/input_tokens": plain,
            "POST /llm/openai/v1/embeddings": plain,
            "GET /llm/anthropic/v1/models": None,
            "GET /llm/openai/v1/models": None,
        }.items():
            with self.step(route) as facts:
                headers = {"x-sayso-key": self.held["agent_key"]}
                facts.add(f"status {client.request(*route.split(), json=body, headers=headers).status_code}")

    def _changes(self):
        home, folder = self.home, self.home.folder
        self.command("vault add cousin --type contact.email", stdin="tove.lindqvist@marram-row.net\n")
        self.command("vault remove cousin")
        self.command("vault not-private", stdin="desk@marram-row.net\n")
        self.command("vault not-private --undo", stdin="desk@marram-row.net\n")
        self.command("agents add helper --json")
        self.command("agents revoke helper")
        self.command("recipients verify api.fennick-mills.net")
        self.command("recipients revoke api.fennick-mills.net")
        self.command("sessions release", self.passage)
        self.command("sessions reset misled")
        self.command("token --renew")
        home.journal.with_suffix(".changed").touch()
        self.command("tools list --refresh --json")
        with Firewall() as firewall:
            self.call(firewall, "a changed tool", "shop.get_terms")
            self.call(firewall, "a new alias", "shop.get_table", contact="{{vault:email}}")
            # The alias is random, and so is the digest of the call that carries it.
            self.entries["call: a new alias"] = self.entries.get("call: a new alias", [])[:1]
            self.call(
                firewall, "a mail for a new grant", "shop.send_email", to="jo@fennick-mills.net", body="Hi"
            )
        self.command("tools diff shop.get_terms --json")
        self.command("tools approve shop.get_terms")
        self.command("tools block shop.get_terms")
        self.command("approvals answer", self._waiting("jo@fennick-mills.net"), "allow_always")
        (grant,) = home.run("grants", "list", "--json").json
        self.command("grants widen --any-agent", grant["id"])
        self.command("policy promote", grant["id"])
        aliases = home.run("stand-ins", "list", "--json").json
        self.command("stand-ins revoke", next(a["id"] for a in aliases if a["state"] == "live"))
        self.command("policy add --json --yes", "Never share my date of birth")
        self.command(
            "forget shop --json --yes --law gdpr --to privacy@fennick-mills.net -o", folder / "a.eml"
        )
        self.command("deletions list --json")
        self.command("adopt --client cursor")
        self.command("adopt --client cursor --undo")
        self.command("erase --json --yes --item passport")
        self.command("backup", folder / "backup.zip")
        (folder / "new.key").write_text(self.command("keygen"), encoding="utf-8")
        self._failures()
        self.command("key rotate --new-key", folder / "new.key")

    def _failures(self):
        folder = self.home.folder
        (folder / "bad.yaml").write_text("upstraems: []\n", encoding="utf-8")
        export = self.home.run("audit", "export").out
        (folder / "bad.jsonl").write_text(export.replace("store made", "store fade"), encoding="utf-8")
        self.command("policy validate --json --config", folder / "bad.yaml")
        self.command("audit verify --json --file", folder / "bad.jsonl")
        self.command("vault list --config", folder / "bad.yaml")
        self.command("scan", folder / "absent.txt")
        self.command("approvals answer", self.held["answered"], "deny", name="a second answer")
        for line in ("--version", "no-such-command", "vault list --no-such-flag", "vault add", "migrate"):
            self.command(line)
        self.command("approvals answer req_0000000000 deny")
        self.command("reveal", self.held["email"])


def _body(entry):
    """A stored entry in canonical form, without its free values and with placeholders for ids and times."""

    def fixed(data):
        if isinstance(data, dict):
            return {key: fixed(value) for key, value in data.items() if key not in _FREE}
        return list(map(fixed, data)) if isinstance(data, list) else data

    return steady(rfc8785.dumps(fixed(json.loads(entry))).decode())


def _routes(openapi):
    found = {}
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"
            named = [each for each in operation.get("parameters", ()) if each["in"] != "path"]
            found[route] = {f"takes {each['name']} in the {each['in']}" for each in named}
            found[route] |= {f"requires {each['name']}" for each in named if each["required"]}
            if (body := operation.get("requestBody", {})).get("required"):
                found[route].add("requires a body")
            schema = body.get("content", {}).get("application/json", {}).get("schema")
            found |= schema_facts(schema, openapi, f"{route} $")
            for each in named:
                found |= schema_facts(each["schema"], openapi, f"{route} ?{each['name']}")
    return found
