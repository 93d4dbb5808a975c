import os
import signal
import threading

from kafka import KafkaConsumer, KafkaProducer
from kafka.structs import OffsetAndMetadata

stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())
servers = os.environ["BOOTSTRAP"].split(",")

producer = KafkaProducer(bootstrap_servers=servers, transactional_id="copier")
producer.init_transactions()
consumer = KafkaConsumer(
    "drill", bootstrap_servers=servers, group_id="copier", enable_auto_commit=False, auto_offset_reset="earliest",
    isolation_level="read_committed", session_timeout_ms=6000, heartbeat_interval_ms=1000,
)

while not stopped.wait(0.2):
    batches = consumer.poll(timeout_ms=200)
    if not batches:
        continue
    producer.begin_transaction()
    for records in batches.values():
        for record in records:
            producer.send("copies", record.value)
    offsets = {partition: OffsetAndMetadata(records[-1].offset + 1, "", -1) for partition, records in batches.items()}
    producer.send_offsets_to_transaction(offsets, "copier")
    producer.commit_transaction()
    print("committed", sum(map(len, batches.values())), flush=True)
consumer.close()
