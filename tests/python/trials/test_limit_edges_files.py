"""The limits on the files that users write: each is met at its value, and refused one past it."""

import base64
import functools
import json

import pytest

from support.broker import trunkline
from support.edges import KB, MB, Limits

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits()
idl_limit, fom_limit, qos_limit = (functools.partial(limit, page=it) for it in ("idl", "hla-models", "dds-profiles"))
IDL_NESTING = "includes, modules, types, parentheses, macro arguments, bases or ROS messages inside each other; an"
IDL_NESTING += " array's dimensions | 64"


def hashed_at(trial, memory_kilobytes, passes):
    cost = f"$argon2id$v=19$m={memory_kilobytes},t={passes},p=1${'A' * 22}${'A' * 43}"
    return trial.checks(f'[[security.user]]\nname = "u"\npassword_hash = "{cost}"')


@limit("the cost of a hash made elsewhere | 256 MB and 16 passes", 256 * KB)
def hash_memory(trial, kilobytes):
    return hashed_at(trial, kilobytes, 1)


@limit("the cost of a hash made elsewhere | 256 MB and 16 passes", 16)
def hash_passes(trial, count):
    return hashed_at(trial, 64, count)


@limit("a file of keys for tokens | 4 MB", 4 * MB)
def key_file(trial, size):
    key = {"kty": "oct", "k": base64.urlsafe_b64encode(bytes(33)).decode()}
    file = trial.file("keys.json", json.dumps({"keys": [key]}).ljust(size))
    return trial.checks(f'[[security.jwt]]\njwks = ["{file}"]')


@limit("a streamed body | `limits.message_size` (100 MB, at most 16 GB)", 16 << 30, page="large-messages")
def message_size(trial, size):
    return trial.checks(f"[limits]\nmessage_size = {size}")


@limit("`prefetchSize` | 1 to 100,000", 100_000, page="networks")
def link_prefetch(trial, count):
    return trial.checks(f'[[network]]\nuri = "static:(tcp://127.0.0.2:61616)"\nprefetch = {count}')


@limit("a node's name, with its namespace | 245 bytes", 245)
def ros_node(trial, size):
    return trial.checks(f'[dds]\ndomain = 0\nros_node = "{"a/".ljust(size, "n")}"')


def imports(trial, inside, size=0):
    broker = '<broker xmlns="http://activemq.apache.org/schema/core"/>'
    file = trial.file("activemq.xml", f"<beans>{broker}{inside}</beans>".ljust(size))
    return "error:" not in trunkline("import", "activemq", file).stderr


@limit("`activemq.xml` or `broker.xml`, and each file that it names | 16 MB", 16 * MB, slow=True)
def xml_bytes(trial, size):
    return imports(trial, "", size)


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 200_000, slow=True)
def xml_elements(trial, count):
    return imports(trial, "<description>" + "<a/>" * (count - 3) + "</description>")


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 64)
def xml_depth(trial, depth):
    return imports(trial, "<description>" * (depth - 1) + "</description>" * (depth - 1))


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 256)
def xml_attributes(trial, count):
    return imports(trial, "<description " + " ".join(f'a{it}="1"' for it in range(count)) + "/>")


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256; 64", 64)
def xml_imports(trial, count):
    files = [trial.file(f"{it}.xml", "<beans/>") for it in range(count)]
    return imports(trial, "".join(f'<import resource="{file.name}"/>' for file in files))


def fills(trial, name, properties):
    file = trial.file("a.properties", "".join(f"{key}={value}\n" for key, value in properties.items()))
    locations = f'<property name="locations"><value>file:{file}</value></property>'
    bean = f'<bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">{locations}</bean>'
    broker = f'<broker xmlns="http://activemq.apache.org/schema/core" brokerName="{name}"/>'
    result = trunkline("import", "activemq", trial.file("activemq.xml", f"<beans>{bean}{broker}</beans>"))
    return 'name = "filled' in result.stdout


@limit("placeholders used for one value; its size then | 100; 64 KB", 100)
def placeholders(trial, count):
    return fills(trial, "filled" + "${a}" * count, {"a": "a"})


@limit("XIncludes of a `broker.xml`; its elements with theirs | 1,000", 1000, slow=True)
def xml_includes(trial, count):
    part = trial.file("part.xml", '<addresses xmlns="urn:activemq:core"/>')
    includes = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{part}"/>' * count
    text = f'<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">{includes}</core></configuration>'
    return "error:" not in trunkline("import", "artemis", trial.file("broker.xml", text)).stderr


def compiles(trial, text):
    return trial.runs("idl", "check", trial.file("a.idl", text))


@idl_limit("a file | 32 MB", 32 * MB, slow=True)
def idl_bytes(trial, size):
    return compiles(trial, "struct S { long a; }; //".ljust(size))


@idl_limit("tokens, with includes and macro expansion | 4 million", 4_000_000, slow=True)
def idl_tokens(trial, count):
    trial.file("skipped.idl", "#if 0\n" + ";" * (count - 16) + "\n#endif\n")
    return compiles(trial, '#include "skipped.idl"\nstruct S { long a; };')


@idl_limit(IDL_NESTING, 64)
def idl_includes(trial, depth):
    for level in range(1, depth + 1):
        trial.file(f"{level}.idl", f'#include "{level + 1}.idl"' if level < depth else "struct S { long a; };")
    return compiles(trial, '#include "1.idl"')


@idl_limit(IDL_NESTING, 64)
def idl_modules(trial, depth):
    return compiles(trial, "".join(f"module m{it} {{" for it in range(depth)) + "};" * depth)


@idl_limit(IDL_NESTING, 64)
def idl_types(trial, depth):
    return compiles(trial, "typedef " + "sequence<" * depth + "long" + " >" * depth + " T;")


@idl_limit(IDL_NESTING, 64)
def idl_parentheses(trial, depth):
    return compiles(trial, f"const long A = {'(' * depth}1{')' * depth};")


@idl_limit(IDL_NESTING, 64)
def idl_macro_arguments(trial, depth):
    return compiles(trial, f"#define F(x) x\nconst long A = {'F(' * depth}1{')' * depth};")


@idl_limit(IDL_NESTING, 64)
def idl_bases(trial, depth):
    return compiles(trial, "struct S1 {};" + "".join(f"struct S{it + 1} : S{it} {{}};" for it in range(1, depth)))


@idl_limit(IDL_NESTING, 64)
def idl_dimensions(trial, count):
    return compiles(trial, f"typedef long A{'[1]' * count};")


@idl_limit("a typedef, with the typedefs in it written out | 256 parts", 256)
def idl_typedef_parts(trial, count):
    links = "".join(f"typedef T{it} T{it + 1};" for it in range(1, count))
    return compiles(trial, "typedef long T1;" + links)


@idl_limit("a scoped name | 1,024 bytes", 1024)
def idl_name(trial, size):
    return compiles(trial, f"module m {{ typedef long {'T' * (size - len('m::'))}; }};")


@idl_limit("an array | 4,294,967,295 elements", (1 << 32) - 1)
def idl_array(trial, count):
    return compiles(trial, f"typedef octet A[{count}];")


@idl_limit("warnings | 200", 200)
def idl_warnings(trial, count):
    text = "".join(f"@unknown{it} struct S{it} {{ long a; }};\n" for it in range(count))
    return f"unknown{count - 1}" in trunkline("idl", "check", trial.file("a.idl", text)).stderr


def merges(trial, inside, size=0):
    model = f'<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">{inside}</objectModel>'
    return trial.runs("hla", "fom", trial.file("model.xml", model.ljust(size)))


@fom_limit("a module | 32 MB", 32 * MB, slow=True)
def fom_bytes(trial, size):
    return merges(trial, "", size)


@fom_limit("nesting of elements | 64", 64)
def fom_depth(trial, depth):
    return merges(trial, "<notes>" * (depth - 1) + "</notes>" * (depth - 1))


@fom_limit("elements of a module, and of a merged model | 1,000,000", 1_000_000, slow=True)
def fom_elements(trial, count):
    return merges(trial, "<modelIdentification>" + "<a/>" * (count - 2) + "</modelIdentification>")


@fom_limit("a name | 256 bytes", 256)
def fom_name(trial, size):
    named = f"<objectClass><name>{'N' * size}</name><sharing>Neither</sharing></objectClass>"
    return merges(trial, f"<objects><objectClass><name>HLAobjectRoot</name>{named}</objectClass></objects>")


def lists_profiles(trial, inside, size=0):
    text = f'<dds><qos_library name="L">{inside}</qos_library></dds>'
    return trial.runs("dds", "qos", "--qos", trial.file("qos.xml", text.ljust(size)))


@qos_limit("a file | 16 MB", 16 * MB, slow=True)
def qos_bytes(trial, size):
    return lists_profiles(trial, '<qos_profile name="P"/>', size)


@qos_limit("elements inside each other | 64", 64)
def qos_depth(trial, depth):
    """No profile is that deep, so it is refused either way, but for another cause."""
    return (
        "nest deeper"
        not in trunkline("dds", "qos", "--qos", trial.file("qos.xml", "<a>" * depth + "</a>" * depth)).stderr
    )


@qos_limit("profiles and their entities' elements, in all | 20,000", 20_000, slow=True)
def qos_parts(trial, count):
    return lists_profiles(trial, "".join(f'<qos_profile name="P{it}"/>' for it in range(count)))


@qos_limit("one profile with those that it inherits from | 256", 256)
def qos_bases(trial, count):
    heirs = "".join(f'<qos_profile name="P{it + 1}" base_name="P{it}"/>' for it in range(count - 1))
    return lists_profiles(trial, '<qos_profile name="P0"/>' + heirs)


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
