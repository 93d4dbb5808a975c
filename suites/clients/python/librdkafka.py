import itertools
import os
import signal
import sys
import threading

from confluent_kafka import Consumer, Producer, TopicPartition

settings = {"bootstrap.servers": os.environ["BOOTSTRAP"]}
cure = {"enable.idempotence": True} if "cured" in sys.argv else {}
stopped = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopped.set())


def delivered(error, message):
    if error is None:
        print("acknowledged", message.value().decode(), flush=True)


producer = Producer(settings | cure)
for number in itertools.count():
    if stopped.wait(0.02):
        break
    producer.produce("drill", str(number), on_delivery=delivered)
    producer.poll(0)
producer.flush()

consumer = Consumer(settings | {"group.id": "read-back", "enable.auto.commit": False})
_, end = consumer.get_watermark_offsets(TopicPartition("drill", 0))
consumer.assign([TopicPartition("drill", 0, 0)])
position = 0
while position < end:
    for message in consumer.consume(1000, 0.1):
        print("read", message.value().decode(), flush=True)
        position = message.offset() + 1
consumer.close()
