"""Answers each POST of JSON with JSON. Its group decides what it computes."""

import json
import math
import os
from http.server import BaseHTTPRequestHandler, HTTPServer


def find_primes(span):
    return [n for n in range(max(span[0], 2), span[1]) if all(n % d for d in range(2, math.isqrt(n) + 1))]


work = {"finders": find_primes, "adders": sum}[os.environ["SORTIE_GROUP"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = work(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


HTTPServer((os.environ["SORTIE_BIND"], int(os.environ["SORTIE_PORT"])), Handler).serve_forever()
