#!/usr/bin/python3
"""A server for ask.c that needs only grpcio and Lull's .proto files.

    protoc -I PREFIX/share/lull/proto --python_out=. lull/v1/member.proto
    PYTHONPATH=. LULL_SOCKET=/run/lull.sock examples/factor.py &
    mpirun -n 4 ./ask
"""

import os
import sys
from typing import Any

import grpc  # type: ignore[import]
from lull.v1.member_pb2 import CODE_OK, Reply, Request  # type: ignore[import]


def factors(number: int) -> str:
    divisor = next((d for d in range(2, int(number**0.5) + 1) if number % d == 0), None)
    return f"{divisor} x {factors(number // divisor)}" if divisor else str(number)


def main() -> None:
    channel = grpc.insecure_channel("unix:" + os.environ.get("LULL_SOCKET", "/run/lull.sock"))
    exchange = channel.unary_unary("/lull.v1.Broker/Exchange", Request.SerializeToString, Reply.FromString)

    def ask(**request: Any) -> Any:
        reply = exchange(Request(**request))
        if reply.code != CODE_OK:
            sys.exit(f"factor: {reply.message or 'the queue has ended'}")
        return reply

    keep_open = {"configure": {"queue": "numbers", "keep_open": True}}
    ticket = ask(join={"job": "factoring", "launch": {}}, updates=[keep_open]).welcome.ticket
    print("serving", flush=True)
    updates: list[Any] = []
    while True:
        tasks = ask(ticket=ticket, updates=updates, take={"queues": ["numbers"]}).tasks
        valid = tasks.payloads.data.isdigit()
        answer = factors(int(tasks.payloads.data)) if valid else "not a number"
        updates = [{"finish": {"ids": tasks.ids, "results": {"data": answer.encode()}, "failed": not valid}}]


main()
