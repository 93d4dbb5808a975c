"""It inserts into a table without a key, so what it reads again is stored again. Mended, the table has one."""
import sqlite3

from service import batches, commit, consumer, mended

source, store = consumer({}), sqlite3.connect("store.db")
store.execute(f"create table if not exists orders (body text {'primary key' if mended else ''})")
for records in batches(source):
    with store:
        store.executemany("insert or ignore into orders values (?)", [(record.value().decode(),) for record in records])
    commit(source)
source.close()
