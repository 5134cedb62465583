"""The simulated card runs in real time: 120 W idle, and 4 W for each percent of its SMs."""

import os
import subprocess
import sys
import threading
import time

import pytest

import cowatt


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("COWATT_SIM_GPU", str(tmp_path))
    return lambda percent, pid=None: (tmp_path / str(pid or os.getpid())).write_text(
        f"sm={percent}"
    )


def test_windows_have_their_own_power_and_add_up_to_the_block(load):
    with cowatt.measure(device="sim") as m:
        with m.window("idle"):
            time.sleep(1)
        with m.window("busy") as busy:
            load(100)
            time.sleep(1.5)
        with m.window("reading"):  # It waits for the counter's next steps.
            early_j = busy.energy_j
        load(0)

    assert m.origin == "simulated"
    assert m["idle"].power_w == pytest.approx(120, rel=0.25)
    assert m["busy"].power_w == pytest.approx(520, rel=0.25)
    assert early_j == pytest.approx(busy.energy_j, rel=0.1)
    assert m.time_s >= m["idle"].time_s + busy.time_s >= 2.5
    reading_j = m["reading"].time_s * busy.power_w
    assert m["idle"].energy_j + busy.energy_j + reading_j == pytest.approx(m.energy_j, rel=0.15)
    assert m.note == ""
    assert m.gpus[0]["idle_power_w"] == pytest.approx(120, rel=0.2)


def test_windows_nest_repeat_and_say_when_they_are_too_short():
    def library():
        with cowatt.measure("inner"):
            time.sleep(0.3)

    def in_a_thread():
        with m.window("thread"):
            time.sleep(0.3)

    waits = []
    with (
        pytest.warns(cowatt.CowattWarning, match="no energy for 'run/blink'.*too short") as said,
        cowatt.measure("run", device="sim", synchronize=lambda: waits.append(1)) as m,
    ):
        for _ in range(2):
            with m.window("outer"):
                library()
        with m.window("blink"):
            pass
        thread = threading.Thread(target=in_a_thread)
        thread.start()
        thread.join()
        assert [*m] == ["outer", "blink", "thread"] and "inner" not in m
        with pytest.raises(cowatt.InputError, match="still under way"):
            _ = m.energy_j

    assert said[0].filename == __file__
    assert [(row["window"], row["count"]) for row in m.table] == [
        ("run", 1),
        ("run/outer", 2),
        ("run/outer/inner", 2),
        ("run/blink", 1),
        ("run/thread", 1),
    ]
    assert len(waits) == 2 * 7
    assert m["outer"]["inner"].power_w == pytest.approx(120, rel=0.2)
    assert (m["blink"].energy_j, m["blink"].power_w) == (None, None)
    assert str(m).startswith("Simulated on Simulated GPU:\n")
    assert "too short" in next(line for line in str(m).splitlines() if "blink" in line)
    with pytest.raises(cowatt.InputError, match="after its measurement"), m.window("late"):
        pass


def test_an_exception_passes_through_and_leaves_the_figures_of_all_cards():
    with pytest.raises(ZeroDivisionError), cowatt.measure(device=["sim", "sim"]) as m:
        time.sleep(0.5)
        _ = 1 / 0
    assert len(m.gpus) == 2
    assert m.power_w == pytest.approx(240, rel=0.2)


def test_another_process_on_the_card_is_a_warning(load):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        load(10, other.pid)
        with pytest.warns(cowatt.CowattWarning, match="another"), cowatt.measure(device="sim"):
            time.sleep(0.3)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"device": "cpu"}, "device 'cpu' names no GPU"),
        ({"device": []}, "empty list"),
        ({"name": 0}, "a GPU is named with device="),
    ],
)
def test_bad_arguments_are_refused(arguments, said):
    with pytest.raises(cowatt.InputError, match=said), cowatt.measure(**arguments):
        pass


def test_a_missing_gpu_never_becomes_the_simulator():
    done = subprocess.run(
        [sys.executable, "-c", "import cowatt\nwith cowatt.measure(): print('ran')"],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert done.stdout == ""
    assert "MachineError" in done.stderr
    assert 'device="sim"' in done.stderr
