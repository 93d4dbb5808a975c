"""Workloads that do nothing wrong, and that a careless judge would fail. The argument names one. SIGTERM ends it."""

import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

SETTINGS = {"bootstrap.servers": os.environ["BOOTSTRAP"]}
TOPIC, PARTITIONS, KEYS = "drill", 3, 40
stopped = threading.Event()


def transact(name: str, abort_every: int = 0) -> None:
    """Ends one short transaction after another. Keys repeat, so a cleaner has work to do."""
    producer = Producer(SETTINGS | {"transactional.id": name, "linger.ms": 0, "retry.backoff.ms": 2})
    producer.init_transactions()
    for number in itertools.count(1):
        if stopped.is_set():
            return
        producer.begin_transaction()
        for key in (number, number + 1):
            producer.produce(TOPIC, f"{name} {number}", key=str(key % KEYS))
        producer.flush()
        if abort_every and number % abort_every == 0:
            producer.abort_transaction()
        else:
            producer.commit_transaction()


def update(acks: str) -> None:
    """Overwrites a few keys in batches, and now and then deletes one."""
    producer = Producer(SETTINGS | {"acks": acks, "linger.ms": 20, "compression.type": "lz4"})
    for number in itertools.count():
        if stopped.wait(0.002):
            break
        producer.produce(TOPIC, None if number % 7 == 0 else f"{acks} {number}", key=str(number % KEYS))
        producer.poll(0)
    producer.flush()


def read_committed() -> None:
    consumer = Consumer(SETTINGS | {"group.id": "none", "enable.auto.commit": False, "isolation.level": "read_committed"})
    consumer.assign([TopicPartition(TOPIC, partition, 0) for partition in range(PARTITIONS)])
    while not stopped.is_set():
        consumer.consume(50, 0.1)
    consumer.close()


def member(protocol: str, stay: int) -> None:
    """Commits after each poll, and leaves and joins again after so many polls."""
    while not stopped.is_set():
        consumer = Consumer(SETTINGS | {"group.id": "mixed", "group.protocol": protocol, "enable.auto.commit": False, "auto.offset.reset": "earliest"})
        consumer.subscribe([TOPIC])
        for _ in range(stay):
            if stopped.is_set():
                break
            try:
                if consumer.consume(1000, 0.1):
                    consumer.commit(asynchronous=False)
            except KafkaException as refusal:
                print(protocol, refusal)
        consumer.close()


WORKLOADS: dict[str, list[Callable[[], None]]] = {
    "busy-commits": [partial(transact, f"writer-{n}") for n in range(3)] + [read_committed] * 3,
    "mixed-group": [partial(update, "all"), partial(member, "consumer", 10_000), partial(member, "classic", 70), partial(member, "classic", 110)],
    "compacted-transactions": [partial(transact, "one", 3), partial(transact, "other", 4), read_committed],
    "compacted-updates": [partial(update, "all"), partial(update, "1"), partial(member, "consumer", 150)],
}

signal.signal(signal.SIGTERM, lambda *_: stopped.set())
threading.excepthook = lambda failure: (print(failure.exc_value, flush=True), os._exit(1))
threads = [threading.Thread(target=work) for work in WORKLOADS[sys.argv[1]]]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
