"""What the services share. Each reads `in`, and takes `wrong` or `mended` as its first argument."""
import os
import signal
import sys
import threading
from collections.abc import Iterator

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

Settings = dict[str, str | int | bool]

mended: bool = sys.argv[1] == "mended"
stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
servers: Settings = {"bootstrap.servers": os.environ["BOOTSTRAP"]}


def consumer(settings: Settings) -> Consumer:
    made = Consumer({**servers, "group.id": "service", "auto.offset.reset": "earliest", "enable.auto.commit": False, **settings})
    made.subscribe(["in"])
    return made


def producer(settings: Settings) -> Producer:
    return Producer({**servers, "enable.idempotence": True, **settings})


def batches(source: Consumer) -> Iterator[list[Message]]:
    while not stopped.is_set():
        if records := [record for record in source.consume(500, 0.2) if not record.error()]:
            yield records


def write(sink: Producer, values: list[bytes]) -> list[bytes]:
    """Returns the values whose writes have failed."""
    failed: list[bytes] = []

    def note(error: KafkaError | None, record: Message) -> None:
        if error:
            failed.append(record.value())

    for value in values:
        sink.produce("out", value, on_delivery=note)
    sink.flush()
    return failed


def write_all(sink: Producer, values: list[bytes]) -> None:
    while values:
        values = write(sink, values)


def commit(source: Consumer) -> None:
    """A commit that fails only leads to work being done again."""
    try:
        source.commit(asynchronous=False)
    except KafkaException as failure:
        print("commit:", failure, flush=True)
