"""It commits a batch, and then stores it in SQLite. Mended, it stores first."""
import sqlite3

from service import batches, commit, consumer, mended

source, store = consumer({}), sqlite3.connect("store.db")
store.execute("create table if not exists orders (body text primary key)")
for records in batches(source):
    if not mended:
        commit(source)
    with store:
        store.executemany("insert or ignore into orders values (?)", [(record.value().decode(),) for record in records])
    if mended:
        commit(source)
source.close()
