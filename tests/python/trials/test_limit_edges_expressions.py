"""The limits of selectors and of DDS's names and queries: each is met at its value, and refused one past it."""

import functools
import json

import pytest

from support.api import Api
from support.broker import trunkline
from support.client import unique_name
from support.edges import KB, MB, Limits

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
selector_limit, filter_limit, join_limit, dds_limit, type_limit = (
    functools.partial(limit, page=it) for it in ("selectors", "dds-filters", "dds-multitopic", "dds", "dds-types")
)


def parses(trial, selector):
    body = {"name": unique_name(), "topic": "t", "selector": selector}
    return trial.http("POST", "/api/v1/subscriptions", json.dumps(body))


def matches(trial, selector, body):
    api, queue = Api(trial.serve(message_bytes=16 * MB, peak_megabytes=512)), unique_name()
    api.send(queue, body, properties={"half": "h" * (MB // 2)} if "half" in selector else {})
    return bool(api.browse(queue, selector=selector))


@selector_limit("length | 1 MiB", MB)
def selector_length(trial, size):
    return parses(trial, "a = '".ljust(size - 1, "x") + "'")


@selector_limit("nesting (chains of `AND`, `OR` and arithmetic are flat) | 128 levels", 128)
def selector_nesting(trial, depth):
    return parses(trial, "(" * depth + "a" + ")" * depth)


@selector_limit("nesting (chains of `AND`, `OR` and arithmetic are flat) | 128 levels; 32 inside an XPath", 32)
def xpath_nesting(trial, depth):
    return parses(trial, f"XPATH '{'(' * depth}1{')' * depth}'")


@selector_limit("different `LATEST` conditions; steps in a path | 32 each", 32)
def latest_conditions(trial, count):
    return parses(trial, " OR ".join(f"LATEST(a = {it}, b)" for it in range(count)))


@selector_limit("different `LATEST` conditions; steps in a path | 32 each", 32)
def path_steps(trial, count):
    return parses(trial, f"body{'.a' * count} = 1")


@selector_limit("regular expressions | 256", 256)
def regular_expressions(trial, count):
    return parses(trial, " OR ".join(f"REGEX('x{it}', a)" for it in range(count)))


@selector_limit("a `LIKE` piece that lies between two `%` and holds a `_` | 1,024 characters", 1024)
def like_piece(trial, size):
    return parses(trial, f"a LIKE '%{'_' * size}%'")


@selector_limit("a string built by `+` or `REPLACE` | 1 MiB", MB)
def built_string(trial, size):
    return matches(trial, f"half + half + '{'x' * (size - MB)}' <> ''", "")


@selector_limit("an XML body | 128 levels", 128)
def xml_body_depth(trial, depth):
    return matches(trial, "XPATH '/a'", "<a>" * depth + "</a>" * depth)


@selector_limit("an XML body | 128 levels, a million nodes", 1_000_000)
def xml_body_nodes(trial, count):
    """The document is a node too."""
    return matches(trial, "XPATH '/a'", "<a>" + "<b/>" * (count - 2) + "</a>")


def listens(trial, *arguments, idl="struct T { @key long a; string s; };"):
    """Whether a command gets as far as to wait for samples. It makes its reader once discovery is over."""
    options = ["--idl", trial.file("types.idl", idl), "--timeout", "2s", "--no-shared-memory", "--interface", "lo"]
    result = trunkline("dds", *arguments, *options)
    assert result.returncode in (1, 2), result.stderr
    return "came" in result.stderr


def filters(trial, condition, **settings):
    return listens(trial, "sql", f"SELECT * FROM T WHERE {condition}", **settings)


def wide(count):
    return "struct T { @key long a; " + "".join(f"long f{it};" for it in range(count)) + "};"


@filter_limit("nesting of `NOT` and parentheses (chains of `AND` and `OR` are flat) | 128 levels", 128)
def filter_nesting(trial, depth):
    return filters(trial, "NOT " * depth + "a = 1")


@filter_limit("different fields | 1,024", 1024)
def filter_fields(trial, count):
    return filters(trial, " OR ".join(f"f{it} = 1" for it in range(count)), idl=wide(count))


@filter_limit("uses of `LIKE`; of `MATCH` | 256; 16", 256)
def filter_likes(trial, count):
    return filters(trial, " OR ".join(["s LIKE 'x%'"] * count))


@filter_limit("uses of `LIKE`; of `MATCH` | 256; 16", 16)
def filter_matches(trial, count):
    return filters(trial, " OR ".join(["s MATCH 'x*'"] * count))


@filter_limit("the parameters' values, counted at each use | 1 MiB", MB)
def filter_parameters(trial, size):
    query = "SELECT * FROM T WHERE " + "s = %0 OR " * 31 + "s = %1"
    return listens(trial, "sql", query, "--parameter", "x" * 32 * KB, "--parameter", "x" * (size - 31 * 32 * KB))


@join_limit("a query | 64 KiB", 64 * KB)
def query_length(trial, size):
    return listens(trial, "sql", "SELECT *" + "FROM T".rjust(size - 8))


@join_limit("a query | 64 KiB, 16 topics", 16)
def query_topics(trial, count):
    names = [f"T{it}" for it in range(count)]
    idl = "".join(f"struct {name} {{ @key long a; }};" for name in names)
    return listens(trial, "sql", "SELECT * FROM " + " NATURAL JOIN ".join(names), idl=idl)


@join_limit("a query | 64 KiB, 16 topics, 1,024 selected fields", 1024)
def query_fields(trial, count):
    return listens(trial, "sql", f"SELECT a, {', '.join(f'f{it}' for it in range(1, count))} FROM T", idl=wide(count))


@join_limit("a query | 64 KiB, 16 topics, 1,024 selected fields, 128 levels of parentheses", 128)
def query_nesting(trial, depth):
    return listens(trial, "sql", f"SELECT * FROM {'(' * depth}T{')' * depth}")


@join_limit("a query | 64 KiB, 16 topics, 1,024 selected fields, 128 levels of parentheses, 32 parts in a name", 32)
def query_name_parts(trial, count):
    return listens(trial, "sql", f"SELECT a AS {'.'.join('p' * count)} FROM T")


@dds_limit("a topic, type or partition name | 256 bytes", 256)
def topic_name(trial, size):
    return listens(trial, "sub", "t" * size, "--type", "T")


@dds_limit("a topic, type or partition name | 256 bytes", 256)
def type_name(trial, size):
    return listens(trial, "sub", "t", "--type", "T" * size, idl=f"struct {'T' * size} {{ long a; }};")


@dds_limit("a topic, type or partition name | 256 bytes", 256)
def partition_name(trial, size):
    return listens(trial, "sub", "t", "--type", "T", "--partition", "p" * size)


@dds_limit("partitions of one group | 128", 128)
def partitions(trial, count):
    return listens(trial, "sub", "t", "--type", "T", *(f"--partition=p{it}" for it in range(count)))


@dds_limit("user, topic or group data; a filter with its parameters | 60,000 bytes", 60_000)
def user_data(trial, size):
    return listens(trial, "sub", "t", "--type", "T", "--user-data", "u" * size)


@type_limit("an array's dimensions | 32", 32)
def type_dimensions(trial, count):
    return listens(trial, "sub", "t", "--type", "T", idl=f"struct T {{ long a{'[1]' * count}; }};")


@type_limit("structs, unions and collections inside each other | 200", 200)
def type_nesting(trial, depth):
    """It takes an optimised build: a debug one runs out of stack somewhere past 150 levels."""
    idl = "typedef long S1;" + "".join(f"struct S{it + 1} {{ S{it} a; }};" for it in range(1, depth))
    return listens(trial, "sub", "t", "--type", f"S{depth}", idl=idl)


@limit("a topic's name | 246 bytes", 246, page="jms-over-dds")
def peer_topic_name(trial, size):
    return trial.runs("send", "topic://" + "t" * size, "text", "--url", "dds://0")


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
