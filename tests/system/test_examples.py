import pytest
from harness.processes import BUILD, mpirun, run


def example(broker, name, ranks):
    return run(*mpirun(ranks), BUILD / "examples" / name, env=broker.env).stdout.splitlines()


@pytest.mark.parametrize("name, ranks", [("farm", 1), ("farm", 4), ("farm_classic", 3)])
def test_farms_find_the_area(broker, name, ranks):
    [line] = example(broker, name, ranks)
    assert float(line.split()[1]) == pytest.approx(1.5066, abs=0.002)  # the published value


def test_server_answers_every_client(broker):
    expected = ["dealt 50 numbers"] + [f"got {n} to {n + 9}" for n in range(0, 50, 10)]
    assert sorted(example(broker, "server", 6)) == expected


def test_roll_call_reaches_each_rank(broker):
    assert example(broker, "roll_call", 4) == [f"rank {n} says: {n} x 7 = {n * 7}" for n in (1, 2, 3)]


def test_failing_worker_is_reported(broker):
    assert example(broker, "failing_worker", 4) == [
        "case 42 failed: no real root", f"99 of 100 cases done, sum {sum(range(100)) - 42}"]
