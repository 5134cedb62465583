"""Studies of built-in workloads on the simulator: options, results, strategies and the store."""

import os
import signal

import pytest

import cowatt

PAIR = {"copy": "triad", "stars": "nbody"}
FOUR = PAIR | {"product": "gemm", "heat": "stencil"}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulate(workloads=PAIR, **options):
    return cowatt.study(workloads, **{"device": "sim", "quick": True, "quiet": True} | options)


def groups_of(result):
    groups = {tuple(member.workload for member in phase.members) for phase in result.plan.phases}
    return {group for group in groups if len(group) > 1}


def test_the_result_has_the_plan_the_table_and_the_page(tmp_path, capsys):
    result = simulate(quiet=False)
    assert "profile" in capsys.readouterr().err
    assert (result.origin, result.complete, result.goal_met) == ("simulated", True, True)
    assert result.saving == pytest.approx(1 - result.json["metrics"]["energy_ratio"])
    assert result.saving > 0.05
    assert result.throughput > 1.2
    assert groups_of(result) == {("copy", "stars")}
    assert "Simulated, not measured" in str(result)

    frame = result.to_pandas()
    assert list(frame.columns[:4]) == ["trial", "gpu", "mechanism", "workload"]
    assert frame["trial"].nunique() == result.json["trials"]
    assert frame["rate_per_s"].dtype == float

    page = result.report().read_text()
    assert "stars" in page
    assert f"{100 * result.saving:.1f}%" in page
    with pytest.raises(cowatt.InputError, match="is the store"):
        result.report("cowatt.db")
    assert {file.name for file in tmp_path.iterdir()} == {"cowatt.db", "report.html"}


def test_a_name_stays_text_everywhere():
    name = "=<script>alert(1)</script>"
    result = simulate({name: "triad", "b": "nbody"}, work={name: 2})
    assert name in {row["workload"] for row in result.table}
    assert result.json["goal"]["work_s"]["named"] == {name: 2}
    assert "<script>alert" not in result.html()


def test_options_reach_the_planner(tmp_path):
    result = simulate(
        objective="throughput",
        max_slowdown={"stars": 1.9},
        max_p99=0.5,
        split=[(48, 84), (84, 48)],
        mechanism="green",
        runs=0,
        db=None,
    )
    assert result.json["goal"]["objective"] == "throughput"
    assert result.json["goal"]["max_p99_s"]["all"] == 0.5
    assert not result.json["executed"]
    shared = [phase for phase in result.plan.phases if phase.mechanism == "green"]
    assert [[member.sms for member in phase.members] for phase in shared] == [[48, 84]]
    assert not list(tmp_path.iterdir())


def test_stored_trials_are_reused_only_on_request():
    first = simulate()
    assert simulate().json["reused_trials"] == 0
    assert simulate(reuse=True).json["reused_trials"] == first.json["trials"]


def test_an_unreachable_goal_gives_the_fastest_plan_and_a_warning():
    with pytest.warns(cowatt.CowattWarning, match="no plan reaches min_throughput 3") as said:
        result = simulate(min_throughput=3)
    assert said[-1].filename == __file__
    assert not result.goal_met


def test_a_study_that_runs_out_of_time_resumes():
    with pytest.warns(cowatt.CowattWarning, match="time_limit"):
        stopped = simulate(time_limit=5)
    with pytest.raises(cowatt.InputError, match="before it had a plan"):
        _ = stopped.plan
    assert simulate().json["reused_trials"] == stopped.json["trials"] > 0


def test_ctrl_c_ends_a_study_and_keeps_its_trials():
    def interrupting(menu):
        try:
            os.kill(os.getpid(), signal.SIGINT)
            menu.predict("copy", "stars")
        except KeyboardInterrupt:
            pass  # So that the library itself has to notice.
        return [["copy", "stars"]]

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            simulate(strategy=interrupting)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert simulate().json["reused_trials"] > 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"workloads": {}}, "no workloads"),
        ({"workloads": ["triad"]}, "no workloads by name"),
        ({"workloads": {" a": "triad"}}, "cannot name"),
        ({"workloads": {"a": 3}}, "not its result"),
        ({"workloads": {"a": "tirad"}}, "tirad"),
        ({"objective": "cheap"}, "objective"),
        ({"max_slowdown": 0.5}, "^max_slowdown"),
        ({"max_slowdown": {"nobody": 2}}, "nobody"),
        ({"max_p99": "soon"}, "max_p99"),
        ({"work": 0.1}, "^work.*too short.*\n.*runs=0"),
        ({"runs": -1}, "runs cannot be '-1'"),
        ({"window": float("nan")}, "window cannot be"),
        ({"split": (48,)}, "split cannot be '48'"),
        ({"split": 48}, "split cannot be 48"),
        ({"mechanism": "mps"}, "this one process"),
        ({"strategy": "best"}, "strategy"),
        ({"strategy": 3}, "a name or a function"),
        ({"strategy": "random", "compare": True}, "leave out strategy"),
        ({"graphs": ["nobody"]}, "graphs cannot be"),
        ({"device": "cpu"}, "names no GPU"),
        ({"db": "nowhere/cowatt.db"}, "another file with db"),
    ],
)
def test_bad_input_is_refused_before_a_store_is_made(arguments, said, tmp_path):
    with pytest.raises(cowatt.InputError, match=said) as raised:
        simulate(**arguments)
    assert "--" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_python_strategy_chooses_the_groups_and_is_ranked():
    menus = []

    def unlike_with_unlike(menu):
        menus.append(menu)
        order = sorted(menu.profiles, key=lambda name: menu.profiles[name].dram)
        assert menu.profiles["copy"].dram > 0.9 > 0.1 > menu.profiles["stars"].dram
        assert menu.profiles["copy"].knee < menu.profiles["stars"].knee
        unlike, alike = menu.predict("copy", "stars"), menu.predict("copy", "heat")
        assert unlike.energy_ratio < alike.energy_ratio
        assert (unlike.origin, sum(unlike.sms.values())) == ("predicted", 132)
        yield order[0], "heat"

    result = simulate(FOUR, strategy=unlike_with_unlike, compare=True)
    assert len(menus) == 1
    assert groups_of(result) == {("heat", "stars")}
    assert result.json["strategy"] == "unlike_with_unlike"
    energies = {name: one["energy_j"] for name, one in result.json["strategies"].items()}
    assert energies["optimal"] < energies["unlike_with_unlike"]
    assert "unlike_with_unlike (this plan)" in str(result)
    assert "unlike_with_unlike" in result.html()
    with pytest.raises(cowatt.InputError, match="menu is gone"):
        menus[0].predict("copy", "stars")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (None, "answered with None"),
        (["copy", "stars"], "answered with 'copy'"),
        ([[0, 1]], r"answered with \[0, 1\]"),
        ([["copy", "moon"]], "no workload 'moon'"),
        ([["copy", "stars"], ["stars", "heat"]], "'stars' is named twice"),
        ([list(FOUR)], "too large\n.*max_group"),
    ],
)
def test_a_strategy_that_answers_wrongly_is_told_so(answer, said):
    with pytest.raises(cowatt.InputError, match=said):
        simulate(FOUR, strategy=lambda _: answer)


def test_what_a_strategy_raises_passes_through():
    with pytest.raises(KeyError, match="moon"):
        simulate(strategy=lambda menu: menu.profiles["moon"])


def test_a_group_that_breaks_the_limits_runs_alone_with_a_warning():
    with pytest.warns(cowatt.CowattWarning, match="no way to run product and stars together"):
        result = simulate(FOUR, strategy=lambda _: [("product", "stars")], max_slowdown=1.05)
    assert not groups_of(result)
