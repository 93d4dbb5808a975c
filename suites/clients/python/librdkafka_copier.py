import os
import signal
import threading

from confluent_kafka import Consumer, KafkaException, Producer

stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
servers = {"bootstrap.servers": os.environ["BOOTSTRAP"]}

producer = Producer({**servers, "transactional.id": "copier"})
producer.init_transactions()
consumer = Consumer({**servers, "group.id": "copier", "enable.auto.commit": False, "auto.offset.reset": "earliest", "session.timeout.ms": 6000})
consumer.subscribe(["drill"])


def persist(call, *args):
    while True:
        try:
            return call(*args)
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


while not stopped.is_set():
    records = [record for record in consumer.consume(500, 0.2) if not record.error()]
    if not records:
        continue
    producer.begin_transaction()
    for record in records:
        producer.produce("copies", record.value())
    persist(producer.send_offsets_to_transaction, consumer.position(consumer.assignment()), consumer.consumer_group_metadata())
    persist(producer.commit_transaction)
    print("committed", len(records), flush=True)
consumer.close()
