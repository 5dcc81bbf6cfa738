"""What reaches a reader. Each test runs in both directions with each vendor, against Trunkline's Rust API."""

from support.dds import reading

MEGABYTE = "0123456789abcdef" * 65_536


def test_the_first_sample_after_a_match_is_never_lost(source, sink):
    for number in range(30):
        topic = f"T{number}"
        # The writer is already waiting when the reader is made, or it finds a reader that is there.
        if number % 2:
            writer = source.writer(topic)
            source.command(wait=False, do="write", id=writer.id, values=[reading(number)], readers=1)
            reader = sink.reader(topic)
        else:
            reader = sink.reader(topic)
            source.writer(topic).write(reading(number), readers=1)
        assert reader.values(1) == [reading(number)]


def test_instances_are_disposed_unregistered_and_written_again(source, sink):
    writer, reader = source.writer("T"), sink.reader("T")
    first, second, third = (reading(0, sensor) for sensor in (1, 2, 3))
    writer.write(first, second, third, readers=1)
    reader.values(3)
    writer.dispose(second)
    assert reader.ended("disposed") == [second]
    writer.unregister(third)
    assert reader.ended("no_writers") == [third]
    writer.write(reading(1, sensor=2))
    assert reader.values(4)[3] == reading(1, sensor=2)


def test_a_late_joiner_gets_the_kept_samples_only_if_it_asks(source, sink):
    writer = source.writer("T", durable=True, depth=2)
    writer.write(*(reading(value, sensor) for sensor in (1, 2) for value in range(5)))
    durable, volatile = sink.reader("T", durable=True), sink.reader("T")
    kept = [reading(value, sensor) for sensor in (1, 2) for value in (3, 4)]
    assert durable.values(4) == kept
    volatile.wait_for_status(matched=1)
    writer.write(reading(9), readers=2)
    assert durable.values(5) == [*kept, reading(9)]
    assert volatile.values(1) == [reading(9)]


def test_samples_of_a_megabyte_arrive_whole(source, sink):
    values = [reading(number, text=MEGABYTE) for number in range(3)]
    reader = sink.reader("T")
    source.writer("T").write(*values, readers=1)
    assert reader.values(3) == values


def test_a_best_effort_reader_gets_samples(source, sink):
    writer, reader = source.writer("T", reliable=False), sink.reader("T", reliable=False)
    reader.wait_for_status(matched=1)
    writer.write(reading(1), reading(2), readers=1)
    assert reader.values(2) == [reading(1), reading(2)]


def test_nothing_is_lost_when_a_fifth_of_the_packets_are(packet_loss, source, sink):
    values = [reading(number, text="x" * 1000) for number in range(500)]
    values[250]["text"] = MEGABYTE
    writer, reader = source.writer("T"), sink.reader("T")
    writer.write(*values, readers=1)
    assert reader.values(len(values)) == values
    writer.wait_for_acknowledgement()
    assert packet_loss() > 0


def test_a_writer_is_killed_and_restarted(dds_peer, sides, sink):
    reader, peer = sink.reader("T"), dds_peer(sides[0], lease_ms=2000)
    peer.writer("T").write(reading(1), readers=1)
    reader.values(1)
    peer.kill()
    # The new one takes the ports of the old, whose lease has not run out.
    dds_peer(sides[0]).writer("T").write(reading(2, sensor=2), readers=1)
    assert reader.values(2) == [reading(1), reading(2, sensor=2)]
    reader.wait_for_status(matched=1)
    # Fast DDS 2.9 shows no sample for it.
    if sink.vendor != "fastdds":
        assert reader.ended("no_writers") == [reading(1)]


def test_a_reader_is_killed_and_restarted(dds_peer, sides, source):
    writer, peer = source.writer("T", durable=True), dds_peer(sides[1], lease_ms=2000)
    reader = peer.reader("T", durable=True)
    writer.write(reading(1), readers=1)
    reader.values(1)
    peer.kill()
    writer.write(reading(2))
    assert dds_peer(sides[1]).reader("T", durable=True).values(2) == [reading(1), reading(2)]
    # Not before the dead reader's lease has run out.
    writer.wait_for_acknowledgement()
    writer.wait_for_status(matched=1)


def test_a_peer_that_leaves_is_gone_before_its_lease_ends(dds_peer, sides, sink):
    reader, peer = sink.reader("T"), dds_peer(sides[0], lease_ms=600_000)
    peer.writer("T").write(reading(1), readers=1)
    reader.values(1)
    assert peer.finish() == 0
    reader.wait_for_status(matched=0)
