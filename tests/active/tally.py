"""The service of tally.contract. With the argument `narrow`, it keeps only the low byte of a sum."""

import os
import socket
import struct
import sys

ADD, OPEN, READ, SUM, VALUE, REFUSAL = 1, 2, 3, 129, 131, 132


def serve(modulus: int) -> None:
    server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    server.bind(("::", 7001))
    # A test begins as soon as the command has ended.
    if os.fork():
        return
    accounts: set[int] = set()
    while True:
        request, client = server.recvfrom(2000)
        if len(request) < 8:
            continue
        version, kind, token, a, b = struct.unpack_from("!BBHHH", request)
        if version != 3:
            continue
        if kind == OPEN:
            accounts.add(token)
        elif kind == READ and token in accounts:
            server.sendto(struct.pack("!BBHHH", 3, VALUE, token, 0, 0), client)
        elif kind == ADD:
            answer = SUM if a + b <= 50_000 else REFUSAL
            server.sendto(struct.pack("!BBHHH", 3, answer, token, (a + b) % modulus, 0), client)


serve(256 if "narrow" in sys.argv else 65536)
