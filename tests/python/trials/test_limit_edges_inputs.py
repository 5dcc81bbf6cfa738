"""The limits on what files add up to: each is met, and refused just past it."""

import itertools
import struct

import pytest

from support.broker import trunkline
from support.edges import KB, MB, Limits

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
FILLED = "all of it, with references and placeholders filled in | 800,000 elements, or 64 MB"
HLA_TYPES = "nesting of data types; elements of a fixed array | 48; 16,777,216"
BROKER = '<broker xmlns="http://activemq.apache.org/schema/core">{}</broker>'


def imports(trial, text):
    """No plugin is that large, so it is refused either way, but for another cause."""
    result = trunkline("import", "activemq", trial.file("activemq.xml", f"<beans>{text}</beans>"))
    assert "does not know this plugin" in result.stderr or "too large" in result.stderr, result.stderr[-1000:]
    return "too large" not in result.stderr


def refers(trial, inside, count):
    references = '<ref bean="part"/>' * count
    return imports(
        trial, f'<bean id="part" class="Part">{inside}</bean>' + BROKER.format(f"<plugins>{references}</plugins>")
    )


@limit(FILLED, 790_000, step=10_000)
def filled_elements(trial, count):
    return refers(trial, "".join(f'<property name="p{it}"/>' for it in range(10_000)), count // 10_000)


@limit(FILLED, 63 * MB, step=MB)
def filled_bytes(trial, size):
    return refers(trial, "".join(f'<property name="p{it}" value="{"v" * 32 * KB}"/>' for it in range(32)), size // MB)


@limit(
    "attributes, parameters and dimensions, counted in each class that has them | 4,000,000",
    3_998_000,
    page="hla-models",
    step=2000,
)
def inherited_members(trial, count):
    """Each class has 2,000 with the root's one. The management model has some too."""
    rest = "<transportation>HLAreliable</transportation><order>Receive</order>"
    attributes = "".join(f"<attribute><name>a{it}</name>{rest}</attribute>" for it in range(1999))
    heirs = "".join(f"<objectClass><name>C{it}</name></objectClass>" for it in range(1, count // 2000))
    root = f"<name>HLAobjectRoot</name><objectClass><name>Base</name>{attributes}{heirs}</objectClass>"
    objects = f"<objects><objectClass>{root}</objectClass></objects>"
    model = f'<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">{objects}</objectModel>'
    return trial.runs("hla", "fom", trial.file("model.xml", model))


@limit("a directory that is searched | 16 levels", 16, page="idl")
def directory_levels(trial, depth):
    trial.file(f"idl{depth}/{'d/' * depth}a.idl", "struct T { long a; };")
    route = '[[dds.route]]\ntopic = "t"\ndestination = "q"\ntype = "T"'
    return trial.checks(f'[dds]\ndomain = 0\nidl = ["{trial.directory}/idl{depth}"]\n{route}')


@limit("warnings | 200", 200, page="dds-profiles")
def profile_warnings(trial, count):
    profiles = "".join(f'<qos_profile name="P{it}" base_name="BuiltinQosLib::Generic.B{it}"/>' for it in range(count))
    file = trial.file("qos.xml", f'<dds><qos_library name="L">{profiles}</qos_library></dds>')
    return trunkline("dds", "qos", "--qos", file).stderr.count("built into Connext") == count


@limit("a record or a chunk that is read | 256 MB", 256 * MB, page="dds-recording")
def recorded_bytes(trial, size):
    """The record is of a kind that readers pass over, and the file has a hole in its place."""
    magic, header, private, data_end, footer = b"\x89MCAP0\r\n", 1, 0x80, 0x0F, 2
    with (path := trial.directory / "a.mcap").open("wb") as file:
        file.write(magic + struct.pack("<BQ8xBQ", header, 8, private, size))
        file.seek(size, 1)
        file.write(struct.pack("<BQ4xBQ20x", data_end, 4, footer, 20) + magic)
    complaint = trunkline("dds", "replay", path).stderr
    assert "replayed 0" in complaint or "exceeds limit" in complaint, complaint
    return "replayed 0" in complaint


def has_typed_topic(trial, types):
    """Whether an attribute of the type `T0` is more than bytes."""
    attribute = (
        "<name>a</name><dataType>T0</dataType><transportation>HLAreliable</transportation><order>Receive</order>"
    )
    root = f"<name>HLAobjectRoot</name><objectClass><name>C</name><attribute>{attribute}</attribute></objectClass>"
    inside = f"<objects><objectClass>{root}</objectClass></objects><dataTypes>{types}</dataTypes>"
    model = f'<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">{inside}</objectModel>'
    result = trunkline("hla", "idl", trial.file("model.xml", model))
    assert result.returncode == 0, result.stderr
    return "T0 value;" in result.stdout


@limit(HLA_TYPES, 48, page="hla-dds")
def hla_type_nesting(trial, depth):
    """The number at the bottom is a level too."""
    names = [*(f"T{it}" for it in range(depth - 1)), "HLAinteger32BE"]
    records = "".join(
        f"<fixedRecordData><name>{name}</name><encoding>HLAfixedRecord</encoding>"
        f"<field><name>f</name><dataType>{inner}</dataType></field></fixedRecordData>"
        for name, inner in itertools.pairwise(names)
    )
    return has_typed_topic(trial, f"<fixedRecordDataTypes>{records}</fixedRecordDataTypes>")


@limit(HLA_TYPES, 16 * MB, page="hla-dds")
def hla_fixed_array(trial, count):
    shape = f"<dataType>HLAinteger32BE</dataType><cardinality>{count}</cardinality><encoding>HLAfixedArray</encoding>"
    return has_typed_topic(trial, f"<arrayDataTypes><arrayData><name>T0</name>{shape}</arrayData></arrayDataTypes>")


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
