"""Writes valid conversations for request_fuzzer to start from:  seeds.py FOLDER"""

import functools
import random
import subprocess
import sys
from pathlib import Path

PROTO = Path(__file__).resolve().parents[2] / "proto"
TASKS = 'tasks { data: "xy" sizes: [1, 1] }'
REQUESTS = [
    *(text.replace("Q", queue) for queue in ('"a"', '"b"') for text in [
        f"updates {{ submit {{ queue: Q {TASKS} priority: 1 }} }}", "take { queues: Q most: 2 }",
        "take { queues: Q } seconds: 1", "collect { queue: Q }", 'call { queue: Q data: "x" }',
        "updates { close: Q }", "updates { stop: Q }", "updates { receipt { queue: Q received: 1 } }",
        "updates { configure { queue: Q attempts: 1 keep_open: true } }"]),
    *(f"updates {{ sequence: {task} finish {{ ids: {task} {more} }} }}" for task in range(4) for more in [
        "", "failed: true", f'children {{ queue: "a" {TASKS} }} changes {{ name: "v" kind: ADD }}']),
    'updates { change { name: "v" operand: 1 } } get: "v"', "returned { held: [0, 1] }", "returned {}",
    "pace: true", "leave: true", "join { guest: true nonce: 1 }", "join { clone { of { member: 1 } number: 1 } }",
]


@functools.cache
def encoded(text: str) -> bytes:
    return subprocess.check_output(["protoc", "--encode=lull.v1.Request", "lull/v1/member.proto"],
                                   input=text.encode(), cwd=PROTO)


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
dice = random.Random(1)
for number in range(300):
    requests = [encoded(dice.choice(REQUESTS)) for _ in range(40)]
    (folder / str(number)).write_bytes(
        b"".join(bytes([dice.randrange(160), len(request)]) + request for request in requests))
