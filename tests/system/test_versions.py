"""Programs and brokers of other versions work, or say why not."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from harness.processes import run

# The options and the calls as the header of 0.1 had them. The options end where memory does.
OLD_PROGRAM = """
#include <stdio.h>
#include <sys/mman.h>
typedef struct { double priority; unsigned long parent; } lull_options;
typedef struct { unsigned long id; const char* data; size_t size; int attempt, queue; } lull_task;
int lull_create(const char*, void**), lull_detach(void*), lull_take(void*, const char*, double, lull_task*);
int lull_submit(void*, const char*, const void*, size_t, const lull_options*, unsigned long*);
int lull_value_max(void*, const char*, double, const lull_options*), lull_value_get(void*, const char*, double*);
int main(void) {
  char* pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
  lull_options* options = (lull_options*)(pages + (1 << 16)) - 1;
  void* lull; lull_task task; double value;
  lull_create(NULL, &lull);
  lull_submit(lull, "q", "low", 3, options, NULL);
  options->priority = 1;
  lull_submit(lull, "q", "high", 4, options, NULL);
  lull_value_max(lull, "v", 7, options);
  lull_take(lull, "q", 0, &task);
  lull_value_get(lull, "v", &value);
  printf("%s %g", task.data, value);
  return lull_detach(lull);
}
"""

LATER_PROGRAM = """
#include <lull/lull.h>
#include <stdio.h>
int main(void) {
  lull_client* lull;
  lull_create(NULL, &lull);
  printf("%d ", lull_submit(lull, "q", "x", 1, &(lull_options){.priority = 1, .parent = 0}, NULL));
  printf("%d ", lull_value_add(lull, "v", 1, &(lull_options){.later = 1}));
  printf("%s", lull_error());
  return lull_detach(lull);
}
"""


def build_and_run(source, prefix, folder, broker):
    run("cc", "-xc", "-", f"-I{folder}", f"-L{prefix}/lib", "-llull", f"-Wl,-rpath,{prefix}/lib",
        stdin=source, cwd=folder)
    return run(folder / "a.out", env=broker.env).stdout


def test_a_program_built_against_0_1_runs(prefix, folder, broker):
    assert build_and_run(OLD_PROGRAM, prefix, folder, broker) == "high 7"


def test_a_program_with_later_options_runs_until_it_sets_one(prefix, folder, broker):
    (folder / "lull").mkdir()
    header = (prefix / "include/lull/lull.h").read_text()
    (folder / "lull/lull.h").write_text(header.replace("} lull_options;", "int later; } lull_options;"))
    assert build_and_run(LATER_PROGRAM, prefix, folder, broker).startswith(
        "0 14 the program sets an option that is newer than this library")


def test_a_broker_of_0_1_is_refused_before_it_launches_anything(prefix, folder, stubs):
    from lull.v1 import broker_pb2_grpc, member_pb2

    known = []

    class OldBroker(broker_pb2_grpc.BrokerServicer):
        def Attach(self, requests, context):
            join = next(requests).join
            known.append(join.WhichOneof("as") in ("launch", "guest"))
            yield member_pb2.Reply(**{"welcome": {"ticket": {"job": 1, "member": 1}}} if known[-1] else
                                   {"code": "CODE_INVALID", "message": "the first request must join a job"})

    server = grpc.server(ThreadPoolExecutor())
    broker_pb2_grpc.add_BrokerServicer_to_server(OldBroker(), server)
    server.add_insecure_port(f"unix:{folder}/old.sock")
    server.start()
    runs = [run(prefix / "tests/programs/member", how, "j", env={"LULL_SOCKET": f"{folder}/old.sock"}, check=False)
            for how in ("create", "connect")]
    server.stop(0).wait()
    assert all(done.returncode == 14 and "is older than this client" in done.stdout for done in runs)
    assert known == [False, True]
