import csv
import hashlib
import io
import json

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from sayso.errors import InputError
from sayso.owner.reports.exports import Export, Format, verify_export
from sayso.owner.reports.index import Filter
from sayso.store.ledger import checkpoints, signer
from tests.store.tampering import cut, reopen


def text_of(bench, form="jsonl", **only):
    bench.store.signer.sign()
    return "".join(Export(bench.home, Format(form), Filter(**only)))


def verdict_of(text, **options):
    return verify_export(io.BytesIO(text.encode()), **options)


@pytest.fixture
def lines(bench):
    bench.read("a", "ana@example.com", agent="Zoë\u2028")
    return text_of(bench).splitlines(keepends=True)


def test_the_documented_recipe_verifies_an_export(lines):
    *entries, checkpoint = map(json.loads, lines)
    previous = "0" * 64
    for seq, entry in enumerate(entries, 1):
        stated = entry.pop("hash")
        assert (entry["seq"], entry["prev_hash"]) == (seq, previous)
        assert (previous := hashlib.sha256(rfc8785.dumps(entry)).hexdigest()) == stated
    assert (checkpoint["kind"], checkpoint["seq"], checkpoint["head"]) == ("checkpoint", 4, previous)
    signature = bytes.fromhex(checkpoint.pop("signature"))
    signer_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(checkpoint["public_key"]))
    signer_key.verify(signature, rfc8785.dumps(checkpoint))


@pytest.mark.parametrize(
    ("change", "first_bad"),
    [
        (lambda x: [*x[:2], x[2].replace("files", "other"), *x[3:]], 3),
        (lambda x: [x[0], '{"verdict":"blocked",' + x[1][1:], *x[2:]], 2),
        (lambda x: [x[0], *x[2:]], 2),
        (lambda x: [x[0], x[2], x[1], *x[3:]], 2),
        (lambda x: x[1:], 1),
        (lambda x: x[:2], 3),
        (lambda x: [*x[:3], x[4]], 4),
        (lambda x: x[:4], 5),
        (lambda x: [*x[:3], x[3][:50]], 4),
        (lambda x: [*x[:3], x[4].replace('"seq":4', '"seq":3')], 4),
        (lambda x: [*x, x[3]], 5),
        (lambda x: [], 1),
    ],
)
def test_a_changed_export_names_its_first_bad_entry(lines, change, first_bad):
    assert verdict_of("".join(change(lines)))["broken_at"] == first_bad


@pytest.mark.parametrize(
    "resave",
    [
        lambda x: "\ufeff" + "".join(x).replace("\n", "\r\n"),
        lambda x: "\n".join(x).rstrip(),
        lambda x: "".join(json.dumps(json.loads(line), sort_keys=True) + "\n" for line in x),
        lambda x: "".join(json.dumps(json.loads(line), separators=",:") + "\n" for line in x),
    ],
)
def test_an_export_still_verifies_as_other_programs_save_it(lines, resave):
    assert verdict_of(resave(lines))["ok"]


def test_the_signer_and_a_kept_checkpoint_are_checked(bench, lines):
    assert verdict_of("".join(lines), public_key=bench.store.cipher.public_key)["ok"]
    assert "another key" in verdict_of("".join(lines), public_key="0" * 64)["fault"]
    earlier = checkpoints.read(bench.home.checkpoint)
    bench.read("b", "text")
    assert verdict_of(text_of(bench), kept=earlier)["ok"]
    assert verdict_of("".join(lines), kept=checkpoints.read(bench.home.checkpoint))["broken_at"] == 5


def test_the_export_of_a_broken_ledger_is_broken(bench, lines):
    cut(bench, 2)
    reopen(bench)
    bench.read("b", "bo@example.com")
    assert verdict_of(text_of(bench))["broken_at"] == 3


def test_without_the_key_an_export_ends_at_the_checkpoint(bench, monkeypatch):
    monkeypatch.setattr(signer, "DELAY_SECONDS", 3600)
    bench.read("a", "ana@example.com")
    export = Export(bench.home)
    assert verdict_of("".join(export))["ok"] and (export.count, export.left_out) == (1, 3)


def test_json_holds_the_same_entries_and_verifies(bench, lines):
    text = text_of(bench, "json")
    whole, none = json.loads(text), json.loads(text_of(bench, "json", agent="nobody"))
    assert (whole["entries"], whole["checkpoint"]) == (bench.ledger(), json.loads(lines[-1]))
    assert (whole["count"], whole["head"]) == (4, bench.ledger()[-1]["hash"])
    assert verdict_of(text)["ok"] and verdict_of(text.replace("files", "other"))["broken_at"] == 2
    assert (none["entries"], none["checkpoint"]) == ([], None)


def test_what_cannot_be_verified_is_not_called_broken(bench, lines):
    pretty = json.dumps(json.loads(text_of(bench, "json")), indent=1)
    for content in (text_of(bench, "csv").encode(), pretty.encode(), "".join(lines).encode("utf-16")):
        with pytest.raises(InputError, match="Export it again"):
            verify_export(io.BytesIO(content))


def test_filters(bench):
    bench.read("a", "text", agent="one", conversation="c1")
    bench.now += 100
    bench.call("crm.search", {"q": "{{vault:none}}"}, agent="two")

    def seqs(**only):
        return [json.loads(line)["seq"] for line in text_of(bench, **only).splitlines()]

    assert seqs(kinds=["call"]) == [2, 4]
    assert seqs(agent="one") == seqs(conversation="c1") == seqs(recipient="files") == [2, 3]
    assert seqs(verdict="blocked") == seqs(since=bench.now, until=bench.now + 1) == [4]
    assert seqs(kinds=["call"], until=bench.now) == [2]


@pytest.mark.parametrize("name", ["=1+1", " +SUM(A1)", "-2", "@x", "\t=1", "007", "1/2", 'a,"b"\n=c', "a;=b"])
def test_text_in_a_csv_stays_text(bench, name):
    bench.read("a", "ana@example.com", agent=name)
    rows = list(csv.DictReader(io.StringIO(text_of(bench, "csv").removeprefix("\ufeff"), newline="")))
    assert [row["types"] for row in rows] == ["", "", "contact.email", ""]
    cell = rows[1]["agent"]
    assert cell.replace("'", "") == name and (cell.startswith("'") or "'=" in cell)


def test_the_commands_from_a_checkpoint_to_a_stranger_verifying(owner):
    owner.run("vault", "add", "a", "--type", "contact.email", stdin="me@example.com")
    older = (owner.home / "sayso.db").read_bytes()
    owner.run("vault", "remove", "a")
    kept = owner.run("audit", "checkpoint").stdout
    (owner.folder / "kept.json").write_text(kept, encoding="utf-8")
    owner.run("audit", "export", "--output", "out.jsonl")
    check = ("audit", "verify", "--file", "out.jsonl", "--checkpoint", "kept.json", "--public-key")
    elsewhere = owner.folder / "stranger"
    assert "Intact: 3" in owner.run(*check, json.loads(kept)["public_key"], SAYSO_HOME=str(elsewhere)).stdout
    assert not elsewhere.exists()

    (owner.home / "sayso.db").write_bytes(older)
    assert "Broken at entry 3" in owner.run("audit", "verify", status=1).stdout
    assert "--yes" in owner.run("audit", "accept", status=2).stderr
    owner.run("audit", "accept", "--yes")
    assert "accepted a break at entry 3" in owner.run("audit", "verify").stdout
