"""`trunkline dds sql`."""

import pytest

from support.dds import IDL, reading

JOIN = "SELECT sensor, A.value AS a, B.value AS b FROM A NATURAL JOIN B"


def test_results_follow_updates_and_disposals(dds, foreign):
    sql = dds("sql", JOIN + " WHERE a < %0", "--parameter", 100, "--lifecycle", "--count", 8, "--idl", IDL)
    a, b = foreign.writer("A"), foreign.writer("B")
    expected = []

    def expect(*lines):
        expected.extend(lines)
        assert sql.values(len(expected)) == expected

    a.write(reading(10, sensor=1), reading(20, sensor=2), readers=1)
    b.write(reading(1, sensor=1), readers=1)
    expect({"sensor": 1, "a": 10, "b": 1})
    b.write(reading(2, sensor=2), reading(3, sensor=3))
    expect({"sensor": 2, "a": 20, "b": 2})
    a.write(reading(11, sensor=1), reading(100, sensor=2))
    expect({"sensor": 1, "a": 11, "b": 1}, {"@disposed": {"sensor": 2}})
    b.dispose(reading(0, sensor=1))
    expect({"@disposed": {"sensor": 1}})
    a.write(reading(12, sensor=1), reading(30, sensor=3))
    expect({"sensor": 3, "a": 30, "b": 3})
    b.write(reading(4, sensor=1))
    expect({"sensor": 1, "a": 12, "b": 4})
    b.unregister(reading(0, sensor=3))
    expect({"@no_writers": {"sensor": 3}})
    assert sql.values() == expected


def test_it_joins_what_durable_writers_kept_with_types_from_the_network(dds, cyclone):
    count = 500
    cyclone.writer("rt/a-1", durable=True, depth=1).write(*(reading(n, sensor=n) for n in range(count)))
    cyclone.writer("B", durable=True, depth=1).write(*(reading(-n, sensor=n, text="b") for n in range(count)))
    cyclone.writer("P", "Point", durable=True).write({"x": 1, "y": 2})
    sql = dds("sql", "select * from rt/a-1 inner natural join ('B' natural join P);", "--count", count)
    assert sorted(sql.values(), key=lambda row: row["sensor"]) == [
        {"sensor": n, "value": n, "text": "", "B_value": -n, "B_text": "b", "x": 1, "y": 2} for n in range(count)
    ]


def test_a_value_outlives_its_writer(dds, cyclone):
    sql = dds("sql", JOIN, "--count", 1)
    a = cyclone.writer("A")
    a.write(reading(1), readers=1)
    a.wait_for_acknowledgement()
    a.close()
    cyclone.writer("B").write(reading(2), readers=1)
    assert sql.values() == [{"sensor": 1, "a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("SELECT * FORM A", "character 10: expected FROM, found `FORM`"),
        ("SELECT * FROM Absent WHERE value >", "character 35: expected a field, a value or a parameter, found the end"),
        ("SELECT * FROM Absent WHERE a > 1 ORDER BY border", "character 34: results come as their topics change"),
        ("SELECT valeu FROM A", "character 8: no topic of the query has a field `valeu`; they have sensor, value"),
        ("SELECT * FROM A WHERE text > 1", "character 30: `text` is a string, and cannot be compared with `1`"),
    ],
)
def test_an_invalid_query_is_refused_with_its_position_and_cause(dds, cyclone, query, complaint):
    cyclone.writer("A")
    assert f"invalid query at {complaint}" in dds("sql", query).refusal()


def test_a_topic_without_a_writer_is_named(dds, cyclone):
    cyclone.writer("A")
    assert '"B" has no writer' in dds("sql", JOIN, "--timeout", 2).refusal()
