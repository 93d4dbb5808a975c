"""A worker thread does the work, while auto-commit marks it as done. Mended, the work comes before the commit."""
import queue
import threading
import time

from service import batches, commit, consumer, mended, producer, write_all

source, sink = consumer({"enable.auto.commit": not mended, "auto.commit.interval.ms": 500}), producer({})
waiting: queue.Queue[tuple[float, list[bytes]]] = queue.Queue()


def work() -> None:
    while True:
        due, values = waiting.get()
        time.sleep(max(due - time.monotonic(), 0))
        write_all(sink, values)
        waiting.task_done()


threading.Thread(target=work, daemon=True).start()
for records in batches(source):
    waiting.put((time.monotonic() + 1, [record.value() for record in records]))
    if mended:
        waiting.join()
        commit(source)
waiting.join()
source.close()
