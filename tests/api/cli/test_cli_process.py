"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BAYESCURVE = [sys.executable, "-m", "bayescurve"]
BISHOP = Path(__file__).parents[3] / "examples" / "bishop.csv"
FIXTURE = Path(__file__).parents[1] / "saving" / "released" / "line.nc"


def imported(*args):
    """The packages that a command loads, and its other messages."""
    command = [sys.executable, "-X", "importtime", "-m", "bayescurve", *args]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    names = {line.split()[-1].split(".")[0] for line in lines if line.startswith("import time:")}
    return names, [line for line in lines if not line.startswith("import time:")]


def test_help_imports_nothing_numerical():
    names, _ = imported("fit", "--help")
    assert "argparse" in names
    assert not names & {"numpy", "pandas", "pyarrow", "scipy", "h5py"}


def test_the_exact_engine_needs_no_sampler_and_a_pipe_gets_no_progress(tmp_path):
    names, messages = imported("fit", BISHOP, "--engine", "exact", "--no-report", "--out", tmp_path)
    assert "numpy" in names
    assert not names & {"pymc", "pytensor", "nutpie", "arviz", "arviz_base", "arviz_stats"}
    assert messages[-1].startswith("Wrote")
    assert not any("…" in message for message in messages)


def test_a_closed_pipe_ends_quietly():
    command = [*BAYESCURVE, "predict", FIXTURE, "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_ctrl_c_while_sampling_on_a_terminal(tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [*BAYESCURVE, "fit", BISHOP, "--draws", "250000"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as under a shell
    ) as process:
        shown, sent = b"", False
        while process.poll() is None or select.select([screen], [], [], 0)[0]:
            if select.select([screen], [], [], 0.05)[0]:
                shown += os.read(screen, 2**16)
            if b"Divergences" in shown and not sent:
                process.send_signal(signal.SIGINT)
                sent = True
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 130
    assert b"first run also compiles" in shown
    assert b"interrupted" in shown
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())
