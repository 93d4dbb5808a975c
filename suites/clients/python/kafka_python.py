import itertools
import os
import signal
import sys
import threading

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

brokers = os.environ["BOOTSTRAP"].split(",")
stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())


def acknowledged(number, _):
    sys.stdout.write(f"acknowledged {number}\n")
    sys.stdout.flush()


producer = KafkaProducer(bootstrap_servers=brokers)
for number in itertools.count():
    if stopped.wait(0.02):
        break
    producer.send("drill", str(number).encode()).add_callback(acknowledged, number)
producer.flush()
producer.close()

partition = TopicPartition("drill", 0)
consumer = KafkaConsumer(bootstrap_servers=brokers)
consumer.assign([partition])
consumer.seek(partition, 0)
end = consumer.end_offsets([partition])[partition]
for message in consumer:
    print("read", message.value.decode(), flush=True)
    if message.offset + 1 >= end:
        break
consumer.close()
