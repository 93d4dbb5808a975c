import faulthandler
import os
import signal
import threading

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
servers = {"bootstrap.servers": os.environ["BOOTSTRAP"]}

producer = Producer({**servers, "transactional.id": "copier"})
producer.init_transactions()
consumer = Consumer({
    **servers, "group.id": "copier", "enable.auto.commit": False, "auto.offset.reset": "earliest",
    "session.timeout.ms": 10000, "heartbeat.interval.ms": 1000,
})
consumer.subscribe(["drill"])


def persist(call):
    while True:
        try:
            return call()
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


while not stopped.is_set():
    records = [record for record in consumer.consume(500, 0.2) if not record.error()]
    if not records:
        continue
    producer.begin_transaction()
    try:
        for record in records:
            producer.produce("copies", record.value())
        offsets = [TopicPartition("drill", 0, records[-1].offset() + 1)]
        # This may wait for ever for a group coordinator that was killed, whatever its timeout (librdkafka issues 5456 and 5511).
        faulthandler.dump_traceback_later(10, exit=True)
        try:
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
        finally:
            faulthandler.cancel_dump_traceback_later()
        persist(producer.commit_transaction)
        print("committed", len(records), flush=True)
    except KafkaException as failure:
        if not failure.args[0].txn_requires_abort():
            print(failure, flush=True)
            os._exit(1)
        persist(producer.abort_transaction)
        if consumer.assignment():
            consumer.seek(TopicPartition("drill", 0, records[0].offset()))
consumer.close()
