"""Its only worker ends at the first write that fails, and the process lives on. Mended, the worker tries again."""
import threading

from service import batches, commit, consumer, mended, producer, stopped, write, write_all

source, sink = consumer({}), producer({"delivery.timeout.ms": 8000})


def work() -> None:
    for records in batches(source):
        if failed := write(sink, [record.value() for record in records]):
            if not mended:
                raise RuntimeError("a write has failed")
            write_all(sink, failed)
        commit(source)


worker = threading.Thread(target=work)
worker.start()
stopped.wait()
worker.join()
source.close()
