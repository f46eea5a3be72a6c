import json
import subprocess
import sys

import psutil
import pytest

from tiebreak.compare import same, sandbox
from tiebreak.review.settings import AnswerField

SLOW = "(x+y+z+1)^{300}(x+y+z-1)^{300}", "((x+y+z)^2-1)^{300}"

GEVENT_WORKER = r"""
from tiebreak.compare import same, sandbox  # before the patch, which is the harder order
from gevent import monkey
monkey.patch_all()

import json, os, sys
import gevent, psutil

print("main ran", flush=True)
sandbox.CPU_SECONDS = 0.7
report = {}
children = psutil.Process().children

def watch():
    while True:
        gevent.sleep(0.01)
        order.append("tick")

def compare(name, a, b):
    verdict = same(a, b)
    order.append(name)
    return verdict

order = []
report["cheap"] = [same("1,000", "1000"), same("listen", "silent"), same("5 mg", "5 g")]
report["children when cheap"] = len(children())
in_thread = gevent.get_hub().threadpool.apply
report["native thread"] = in_thread(same, (r"\sqrt{75}", r"5\sqrt3"))
gevent.spawn(watch)
calls = [
    gevent.spawn(same, rf"\sqrt{{{4 * (n % 10 + 2)}}}", rf"{2 + n % 2}\sqrt{{{n % 10 + 2}}}")
    for n in range(1000)
]
report["verdicts"] = [call.get() for call in calls]
report["ticks while waiting"] = len(order)

order.clear()
slow = gevent.spawn(compare, "slow", *sys.argv[1:])
gevent.sleep(0.05)
report["beside slow"] = compare("quick", r"\sqrt{18}", r"3\sqrt2")
report["slow"] = slow.get()
report["order"] = [name for name in order if name != "tick"]
report["children"] = [child.pid for child in children()]
report["environments"] = [list(child.environ()) for child in children()]
report["libraries"] = [name for name in ("sympy", "antlr4") if name in sys.modules]
print(json.dumps(report), flush=True)
os.kill(os.getpid(), 9)
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    script = tmp_path_factory.mktemp("worker") / "worker.py"
    script.write_text(GEVENT_WORKER)
    done = subprocess.run(
        [sys.executable, script, *SLOW],
        env={"ANTHROPIC_API_KEY": "dummy"},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    *lines, report = done.stdout.splitlines()
    return json.loads(report) | {"lines": lines}


def test_cheap_comparisons_start_no_process_and_load_no_maths_library(worker):
    assert worker["cheap"] == [True, False, False]
    assert worker["children when cheap"] == 0
    assert worker["libraries"] == []


def test_a_thousand_greenlets_each_get_their_own_verdict(worker):
    assert worker["verdicts"] == [True, False] * 500


def test_a_native_thread_of_a_patched_process_can_start_a_child(worker):
    assert worker["native thread"]


def test_other_greenlets_run_while_one_waits(worker):
    assert worker["ticks while waiting"] > 0


def test_a_slow_expression_times_out_as_a_no_and_holds_up_no_other(worker):
    assert (worker["slow"], worker["beside slow"]) == (False, True)
    assert worker["order"] == ["quick", "slow"]


def test_children_get_no_keys_and_do_not_run_the_main_script(worker):
    assert len(worker["environments"]) == sandbox.CHILDREN
    assert not any("ANTHROPIC_API_KEY" in names for names in worker["environments"])
    assert worker["lines"] == ["main ran"]


def test_children_end_when_their_parent_is_killed(worker):
    # The fixture read standard error to its end, and the children held it open.
    for pid in worker["children"]:
        try:
            assert not psutil.Process(pid).cmdline()
        except psutil.NoSuchProcess:
            continue


def maths_children():
    assert same(r"\sqrt{x} + 1", r"1 + \sqrt{x}")
    return [psutil.Process(child.pid) for child in sandbox._pool()._idle]


@pytest.mark.parametrize("monster", ["9^{9^{9^9}}", "(10^{9})!", r"\binom{10^{12}}{10^{11}}"])
def test_a_number_too_large_to_write_is_refused_without_losing_the_child(monster):
    before = maths_children()
    assert not same(monster, f"{monster} + 0")
    assert maths_children() == before


def test_text_that_reaches_sympy_as_a_string_is_not_executed(tmp_path):
    from sympy import sympify
    from sympy.parsing import sympy_parser

    from tiebreak.compare import algebra

    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    assert not same(code, r"\sqrt2", AnswerField(type="math"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sympy_parser, "eval_expr", sympy_parser.eval_expr)
        algebra.refuse_to_evaluate_text()
        with pytest.raises(PermissionError):
            sympify(code)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits address space")
def test_a_child_has_a_memory_limit():
    assert maths_children()[0].rlimit(psutil.RLIMIT_AS) == (2**30, 2**30)


def test_a_child_that_cannot_start_gives_a_warning_and_a_no_that_is_not_remembered(caplog):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sandbox, "_pools", {})
        patch.setattr(sys, "executable", "/missing/python")
        assert not same(r"\sqrt{45}", r"3\sqrt5")
    assert "did not start" in caplog.text
    assert same(r"\sqrt{45}", r"3\sqrt5")


def test_a_child_killed_from_outside_is_replaced_without_a_false_disagreement():
    for child in maths_children():
        child.kill()
    assert same(r"\sqrt{63}", r"3\sqrt7")
