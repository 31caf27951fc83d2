import json
from importlib.resources import files
from itertools import product

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from sayso.policy import bundled
from sayso.policy.model import PolicyFile
from sayso.policy.policy import Policy
from sayso.policy.rules import Disclosure, Recipient, chosen_restriction, ranked
from sayso.policy.validate import json_schema
from sayso.terms import DATA_TYPES, Purpose, Tier

DATA = files("sayso.policy") / "data"


@pytest.mark.parametrize("name", bundled.BASES[1:])
def test_a_pack_only_tightens_and_each_of_its_rules_does_something(name):
    usual, packed = Policy(PolicyFile()), Policy(PolicyFile(extends=[name]))
    winners = set()
    recipients = [*(Recipient("x", tier) for tier in Tier), Recipient("openfda", Tier.PUBLIC_SECTOR)]
    for data, recipient, purpose, saved in product(DATA_TYPES, recipients, Purpose, (True, False)):
        disclosure = Disclosure(data, recipient, purpose, "local", saved)
        before, after = (ranked(policy, disclosure, 0)[0] for policy in (usual, packed))
        assert after.effect.strictness >= before.effect.strictness
        winners.add(after.id)
        if recipient.tier is Tier.LLM and (closing := chosen_restriction(packed, disclosure, 0)):
            winners.add(closing.id)  # it closes the model's questions about a token
    assert {rule.id for rule in bundled.base(name).rules} <= winners


@pytest.mark.parametrize("name", bundled.BASES)
def test_each_says_that_it_is_not_legal_compliance(name):
    assert "not legal compliance" in (DATA / f"{name}.yaml").read_text("utf-8")


def test_the_shipped_schema_is_current_and_fits_what_people_write():
    schema = json.loads((DATA / "policy.schema.json").read_text("utf-8"))
    assert schema == json_schema(), "run: sayso policy schema > src/sayso/policy/data/policy.schema.json"
    validator = Draft202012Validator(schema)
    validator.validate(YAML(typ="safe").load((files("sayso.cli") / "starter.yaml").read_text("utf-8")))
    validator.validate({"rules": bundled.table("gdpr")["rules"] + bundled.table("recommended")["rules"]})
    assert not validator.is_valid({"rules": [{"effect": "deny", "too": "partner"}]})
