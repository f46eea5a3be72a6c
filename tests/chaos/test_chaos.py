from tiebreak.evals.chaos import run_chaos


def test_every_item_gets_one_right_verdict_through_every_kind_of_fault(tmp_path):
    # The outage outlasts a lease, so the workers' replies have to wait it out.
    report = run_chaos(tmp_path, items=900, rounds=1, outage=17, seed=1)

    assert report.problems == []
    assert report.right_verdicts == 900
    assert len(report.faults) == 7
    assert report.recorded_causes["lost"] > 0
