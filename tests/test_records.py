from dataclasses import replace

import pytest

from sayso.records import ValueGroup

GROUP = ValueGroup(type="contact.email", count=2)


@pytest.mark.parametrize("values", [{"type": "x"}, {"type": "x", "count": 1, "colour": "red"}])
def test_a_missing_or_unknown_field_is_refused(values):
    with pytest.raises(TypeError):
        ValueGroup(**values)


def test_a_record_cannot_be_changed():
    with pytest.raises(AttributeError):
        GROUP.count = 3


def test_records_compare_by_their_fields():
    assert {GROUP, ValueGroup(count=2, type="contact.email")} == {GROUP}
    assert replace(GROUP, count=3) != GROUP
