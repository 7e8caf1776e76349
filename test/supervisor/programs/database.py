"""An application that keeps shop.db open in WAL mode, and adds a row for each line of input or each request."""
import http.server
import sqlite3
import sys

database = sqlite3.connect("shop.db", isolation_level=None)
database.execute("pragma journal_mode=wal")
database.execute("create table if not exists orders(origin)")


def add_row():
    database.execute("insert into orders values('app')")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        add_row()
        self.send_response(204)
        self.end_headers()


if len(sys.argv) > 1:
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
add_row()
print("ready", flush=True)
for _ in sys.stdin:
    add_row()
database.close()
