"""The constraint language and the filter objects, by their own `match` operations."""

import queue
import time

import CosNotification as Notification
import CosNotifyChannelAdmin
import CosNotifyComm__POA
import CosNotifyFilter as Filter
import pytest
import TimeBase
from omniORB import CORBA
from omniORB.any import to_any

from support.corba import everything, zoo
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no CORBA")


@pytest.fixture
def factory(locate, corba_broker, name):
    return locate(corba_broker, name)._narrow(CosNotifyChannelAdmin.EventChannel).default_filter_factory


def constraint(text, *types):
    return Filter.ConstraintExp([Notification.EventType(*pair) for pair in types], text)


def properties(**values):
    return [Notification.Property(name, to_any(value)) for name, value in values.items()]


def structured():
    fixed = Notification.FixedEventHeader(Notification.EventType("Telecom", "LinkDown"), "east")
    now = TimeBase.UtcT(int(time.time() * 1e7) + 122192928000000000, 0, 0, 0)
    header = Notification.EventHeader(fixed, properties(Priority=3, both="header"))
    data = properties(a="Hawaii", c=5.0, both="data", one=1, two=2, tags=["x", "y"], up=True, sent=now)
    return Notification.StructuredEvent(header, data, CORBA.Any(CORBA.TypeCode(zoo().Everything), everything()))


def wrong_verdicts(factory, operation, event, cases):
    """Each line is a constraint, after + if the event meets it and - if not."""
    wrong, subject = [], factory.create_filter("EXTENDED_TCL")
    for line in cases.strip().splitlines():
        subject.remove_all_constraints()
        subject.add_constraints([constraint(line.strip()[1:])])
        if getattr(subject, operation)(event) != line.strip().startswith("+"):
            wrong.append(line.strip())
    return wrong


ON_STRUCTURED = r"""
    +
    + TRUE and not FALSE
    - 1
    + $domain_name == 'Telecom' and $type_name == 'LinkDown' and $event_name == 'east'
    + $.header.fixed_header.event_type.type_name == 'LinkDown' and $.0.0.1 == 'east'
    + $Priority == 3 and $.header.variable_header(Priority) == 3 and $both == 'header'
    + $.filterable_data(both) == 'data' and $.filterable_data[0].name == 'a' and $.filterable_data._length == 8
    + $.remainder_of_body.path[1].y == 2.5
    + $._type_id == 'StructuredEvent' and $._repos_id == 'IDL:omg.org/CosNotification/StructuredEvent:1.0'
    - ($a + 1 > 32) or ($b == 5) or ($c > 3)
    - ($b == 5) or ($c > 3)
    + ($c > 3) or ($b == 5)
    + (exist $b and $b == 5) or ($c > 3)
    - not ($b == 5)
    - $a != 5
    + not exist $b and exist $a and exist a
    - 2.5 * ($one / $two) > 1
    + 2.5 * (1.0 * $one / $two) > 1
    - $one / 0 == 0 or TRUE
    + 1 + 2 * 3 - 4 == 3 and -$one == -1 and +.5e1 == $c and 2 - 1 - 1 == 0
    + ($one == 1) + ($two == 2) + ($c == 0) == 2
    + $up and $up == TRUE and $up > FALSE
    + 'waii' ~ $a and not ($a ~ 'waii') and 'a' < 'b'
    + 'y' in $tags and not ('z' in $tags)
    - 'x' in $a
    + 'it\'s' ~ 'so it\'s \\' and one < two
    + $sent.time < $curtime.time + 600000000 and $curtime - $sent < 600000000 and $curtime.tdf == 0
"""

ON_ANY = """
    + $.byte == 7 and $.letter == 'c' and $.wide == 'ж' and $.flag and $.small == 0.1 and $.word == 'café'
    + $.huge == 18446744073709551615 and $.huge - 1 < $.huge and $.cost == -123.45
    + $byte == 7 and $.0 == 7 and $type_name == '%ANY'
    + $.grade == middle and $.grade == 'middle' and $.grade != low and $.grade == 1
    + $.grade > low and $.grade < high and high >= $.grade and $.grades[0] < $.grade
    + high in $.grades and not (middle in $.grades) and 2 in $.blob and 5 in $.cells[1]
    + $.path._length == 2 and $.path[1].x == -2 and $.cells[1][2] == 6 and $.cells._length == 2
    - exist $.path[2]
    + $.pick._d == 2 and $.pick.(2) == 'two' and $.pick.(1) == 'two' and $.pick.text == 'two'
    - exist $.pick.(-3) or exist $.pick.spot or exist $.pick.() or default $.pick._d
    + default $.extra._d and $.extra.() == FALSE and $.extra.other == FALSE
    + $.feeling._d == high and 'lalà' ~ $.feeling.(high) and exist $.feeling.('high')
    + $.plant.children[0].children[0].label == 'leaf'
    + $.pairs(size) == 12 and not exist $.pairs(weight)
    + $._type_id == 'Everything' and $.path._type_id == 'Route' and $.byte._type_id == 'octet'
    + $.extra._repos_id == 'IDL:example.org/Zoo/Choice:1.0'
    + exist $.path._length and not exist $.byte._length and not exist $.byte._d
    - $.plant == $.plant
"""


def test_the_language(factory):
    assert wrong_verdicts(factory, "match_structured", structured(), ON_STRUCTURED) == []
    assert wrong_verdicts(factory, "match", structured().remainder_of_body, ON_ANY) == []
    assert wrong_verdicts(factory, "match", to_any(5), "+ $ == 5 and $ > 4\n- $ == 6\n- $.a == 5") == []
    assert wrong_verdicts(factory, "match_typed", properties(operation="go", n=1), "+ $n == 1\n- $n == 2") == []


def test_event_types_take_wildcards(factory):
    for types, expected in [
        ([("Telecom", "LinkDown")], True),
        ([("Other", "*"), ("Tele*", "*nk*n")], True),
        ([("", "%ALL")], True),
        ([("Telecom", "Link")], False),
        ([("*", "%ANY")], False),
    ]:
        subject = factory.create_filter("EXTENDED_TCL")
        assert not subject.match_structured(structured())
        subject.add_constraints([constraint("TRUE", *types)])
        assert subject.match_structured(structured()) == expected, types


def test_a_bad_constraint_changes_nothing(factory):
    with pytest.raises(Filter.InvalidGrammar):
        factory.create_filter("SQL")
    subject = factory.create_filter("EXTENDED_TCL")
    for text in ["$a ==", "$a = 1", "'open", "$.", "$[x]", "1 < 2 < 3", "exist 1", "1 in 2", "1x", "(" * 100_000]:
        with pytest.raises(Filter.InvalidConstraint) as raised:
            subject.add_constraints([constraint("TRUE"), constraint(text)])
        assert raised.value.constr.constraint_expr == text
    with pytest.raises(CORBA.IMP_LIMIT):
        subject.add_constraints([constraint("TRUE or " * 200_000 + "TRUE")])
    assert subject.get_all_constraints() == []
    subject.add_constraints([constraint(" or ".join(f"$ == {number}" for number in range(10_000)))])
    assert subject.match(to_any(9_999))


def test_constraints_are_changed_and_callbacks_told(factory):
    changes = queue.SimpleQueue()

    class Callback(CosNotifyComm__POA.NotifySubscribe):
        def subscription_change(self, *lists):
            changes.put([[kind.type_name for kind in types] for types in lists])

    subject = factory.create_filter("EXTENDED_TCL")
    callback = subject.attach_callback(Callback()._this())
    first, second = subject.add_constraints([constraint("$ == 1", ("*", "%ANY")), constraint("$ == 2", ("D", "T"))])
    with pytest.raises(Filter.ConstraintNotFound):
        subject.modify_constraints([first.constraint_id, 99], [])
    assert subject.match(to_any(1))
    second.constraint_expression = constraint("$ == 3", ("*", "*"))
    subject.modify_constraints([first.constraint_id], [second])
    assert [subject.match(to_any(number)) for number in (1, 2, 3)] == [False, False, True]
    assert subject.get_constraints([second.constraint_id])[0].constraint_expression.constraint_expr == "$ == 3"
    told = [changes.get(timeout=PATIENCE_SECONDS) for _ in range(2)]
    assert told == [[["%ANY", "T"], []], [["*"], ["%ANY", "T"]]]
    assert (subject.get_callbacks(), subject.constraint_grammar) == ([callback], "EXTENDED_TCL")
    subject.detach_callback(callback)
    with pytest.raises(Filter.CallbackNotFound):
        subject.detach_callback(callback)
    subject.destroy()
    assert subject._non_existent()


def test_a_mapping_filter_gives_the_value_of_its_first_match(factory):
    mapping = factory.create_mapping_filter("EXTENDED_TCL", to_any(0))
    pairs = [Filter.MappingConstraintPair(constraint(f"$ > {bound}"), to_any(bound)) for bound in (20, 10)]
    first, _ = mapping.add_mapping_constraints(pairs)
    with pytest.raises(Filter.InvalidValue):
        mapping.add_mapping_constraints([Filter.MappingConstraintPair(constraint(""), to_any("text"))])
    results = [mapping.match(to_any(number)) for number in (25, 15, 5)]
    assert [(found, value.value()) for found, value in results] == [(True, 20), (True, 10), (False, 0)]
    mapping.modify_mapping_constraints([first.constraint_id], [])
    assert [info.value.value() for info in mapping.get_all_mapping_constraints()] == [10]
    assert mapping.value_type.equal(CORBA.TC_long)
