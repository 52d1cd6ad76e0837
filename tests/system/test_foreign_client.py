"""Clients that know only the .proto files."""

import itertools
import queue
from types import SimpleNamespace

import grpc
import pytest
from harness.processes import PATIENCE, wait_until


@pytest.fixture
def api(broker, stubs):
    from lull.v1 import broker_pb2_grpc, member_pb2

    with grpc.insecure_channel(f"unix:{broker.socket}") as channel:
        stub = broker_pb2_grpc.BrokerStub(channel)
        yield SimpleNamespace(channel=channel, stub=stub, pb=member_pb2, Request=member_pb2.Request,
                              ask=lambda **parts: stub.Exchange(member_pb2.Request(**parts)))


def test_health(api):
    from health_pb2 import HealthCheckRequest, HealthCheckResponse
    from health_pb2_grpc import HealthStub

    assert HealthStub(api.channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        HealthStub(api.channel).Check(HealthCheckRequest(service="other"))


def test_a_whole_job_in_unary_calls(api):
    ticket = api.ask(join={"launch": {}}).welcome.ticket
    api.ask(ticket=ticket, updates=[{"submit": {"queue": "q", "tasks": {"data": b"x"}}}])
    tasks = api.ask(ticket=ticket, take={"queues": ["q"]}).tasks
    assert tasks.payloads.data == b"x"
    api.ask(ticket=ticket, updates=[{"finish": {"ids": tasks.ids, "results": {"data": b"X"}}}])
    assert api.ask(ticket=ticket, collect={"queue": "q"}).results.payloads.data == b"X"
    assert api.ask(ticket=ticket, collect={"queue": "q"}).code == api.pb.CODE_FINISHED
    assert api.ask(ticket=ticket, leave=True).last
    assert api.ask(ticket=ticket, sync=True).code == api.pb.CODE_NO_JOB


def test_a_cancelled_wait_takes_no_task_with_it(api, broker):
    boss = broker.member("create", "j")
    wait = api.stub.Exchange.future(api.Request(join={"job": "j", "guest": True}, take={"queues": ["q"]}))
    wait_until(lambda: "TAKING" in broker.activities())
    wait.cancel()
    wait_until(lambda: "TAKING" not in broker.activities())
    boss("submit q x")
    assert boss("take q") == "x"


def test_the_end_of_a_launch_is_not_that_of_the_next(api):
    """MPI_Finalize waits in this way, and somebody else may have launched the job again by then."""
    first = api.ask(join={"job": "j", "launch": {}}).welcome.ticket
    api.ask(ticket=first, leave=True)
    api.ask(join={"job": "j", "launch": {"size": 2}})
    of_first = {"job": "j", "launcher": first.member}
    assert api.stub.Exchange(api.Request(join=of_first | {"outlast": first.job}), timeout=PATIENCE).last
    assert api.ask(join=of_first | {"rank": {"job": first.job, "rank": 1}}).code == api.pb.CODE_NO_JOB


@pytest.mark.parametrize("part", ["request", "join", "submit"])
def test_a_field_from_a_later_version_is_refused(api, part):
    ticket = api.ask(join={"launch": {}}).welcome.ticket
    request = api.Request(**{"join": {"launch": {}}} if part == "join" else {"ticket": ticket})
    submit = request.updates.add(submit={"queue": "q"}).submit
    {"request": request, "join": request.join, "submit": submit}[part].MergeFromString(b"\xf8\x06\x01")
    reply = api.stub.Exchange(request)
    assert reply.code == api.pb.CODE_UNSUPPORTED and "does not know field 111" in reply.message


@pytest.mark.parametrize("update, words", [
    ({}, "empty"),
    ({"submit": {"queue": "q", "tasks": {"data": b"x", "sizes": [5]}}}, "sizes add up to 5"),
    ({"finish": {"ids": [7]}}, "task 7 is not held"),
    ({"finish": {"ids": [7, 8]}}, "2 task ids but 1 results"),
    ({"close": "a\nb"}, "not printable"),
])
def test_a_bad_update_ends_only_its_sender(api, broker, update, words):
    boss = broker.member("create", "j")
    reply = api.ask(join={"job": "j", "guest": True}, updates=[update])
    assert reply.code == api.pb.CODE_INVALID and reply.last and words in reply.message
    assert boss("sync") == "ok"


def test_a_request_must_join_first(api):
    assert "must join" in api.ask(sync=True).message


def test_bytes_that_are_no_request_end_the_stream(api, broker):
    with pytest.raises(grpc.RpcError):
        list(api.channel.stream_stream("/lull.v1.Broker/Attach")(iter([b"\xff" * 20])))
    assert broker.member("create")("sync") == "ok"


def test_a_member_that_stops_reading_holds_up_nobody(api, broker):
    boss = broker.member("create", "j")
    boss("fill q 400000")
    more = queue.Queue()
    greedy = [api.Request(join={"job": "j", "guest": True})] + [api.Request(take={"queues": ["q"], "most": 4000})] * 100
    stream = api.stub.Attach(itertools.chain(greedy, iter(more.get, None)))
    wait_until(lambda: "WORKING" in broker.activities())
    assert boss("take q") == "x" * 64
    stream.cancel()
    more.put(None)
    wait_until(lambda: broker.status()["jobs"][0]["queues"][0]["waiting"] == "399999")
