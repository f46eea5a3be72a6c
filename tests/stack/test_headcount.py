import os
from collections import Counter

import pytest

from tiebreak.stack.crew import Crew, Role
from tiebreak.stack.headcount import Headcount
from tiebreak.stack.home import Home
from tiebreak.stack.process import wait_until


def headcounts(cores_wanted, cores=8.0, ready=True):
    """The number of workers after each second, when the work would keep that many cores busy."""
    headcount, used, counts = Headcount(), Counter(), []
    for second, wanted in enumerate(cores_wanted, 1000):
        pids = range(headcount.workers if ready else 0)
        for pid in pids:
            used[pid] += min(1, min(wanted, cores) / len(pids))
        headcount.observe(second, {pid: used[pid] for pid in pids})
        counts.append(headcount.workers)
    return counts


@pytest.mark.parametrize(
    ("wanted", "cores", "workers"),
    [(0, 8, 1), (0.7, 8, 1), (1.5, 8, 2), (20, 8, 4), (20, 1.3, 2), (20, 0.6, 1)],
)
def test_workers_are_added_only_while_each_is_using_a_whole_core(wanted, cores, workers):
    counts = headcounts([wanted] * 100, cores)
    assert counts == sorted(counts)
    assert counts[-1] == workers


def test_extra_workers_sit_out_a_lull_and_leave_when_the_work_is_over():
    counts = headcounts([1.5] * 10 + [0] * 20 + [1.5] * 10 + [0] * 100)
    assert set(counts[5:60]) == {2}
    assert set(counts[80:]) == {1}


def test_a_worker_that_is_still_starting_is_not_judged():
    assert set(headcounts([20] * 100, ready=False)) == {1}


def test_the_crew_counts_a_workers_cpu_from_when_it_is_ready(tmp_path):
    home = Home(tmp_path)
    home.prepare()
    script = 'until [ -e go ]; do sleep 0.01; done; touch "$0"; exec sleep 60'
    role = Role(["sh", "-c", script, "{health_file}"], {"PATH": os.defpath}, "1")
    crew = Crew(home)
    crew.arrange({"worker-2": role, "dispatcher": role})
    try:
        assert crew.worker_cpu_seconds() == {}
        (tmp_path / "go").touch()
        assert wait_until(lambda: len(list(home.run.glob("*.health"))) == 2, 20)
        assert list(crew.worker_cpu_seconds()) == [crew.members[0].child.pid]
    finally:
        assert wait_until(lambda: crew.arrange({}) or crew.bury() or not crew.members, 20)
    assert list(home.run.glob("*.health")) == []
