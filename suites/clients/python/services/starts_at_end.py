"""It never commits, and starts at the end of its topic. Mended, it goes on from its commits."""
from service import batches, commit, consumer, mended, producer, write_all

source, sink = consumer({} if mended else {"auto.offset.reset": "latest"}), producer({})
for records in batches(source):
    write_all(sink, [record.value() for record in records])
    if mended:
        commit(source)
source.close()
