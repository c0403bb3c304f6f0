"""Dask collections, on threads and on a real cluster on this machine's loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayescurve as bc
from bayescurve import cluster
from bayescurve.cli import main

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

N = 240_000
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
OPTIONS = {"order": 5, "engine": "exact"}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, u = np.geomspace(1e-3, 3, N), rng.uniform(0.1, 0.2, N)
    y = np.where(np.arange(N) % 100 == 7, np.nan, np.sin(x) + rng.normal(0, u))
    return pd.DataFrame({"volts": x, "kelvin": y, "u": u})


@pytest.fixture(scope="module")
def held(frame):
    return bc.fit("volts", "kelvin", data=frame, sigma="u", **OPTIONS)


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dask"))
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, local_directory=folder, **LOOPBACK, **quiet) as made:
        own = psutil.Process()
        sockets = [s for p in (own, *own.children(recursive=True)) for s in p.net_connections()]
        assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
        yield made


def assert_same(fit, held):
    assert (fit.n, fit.x_range) == (held.n, held.x_range)
    assert fit.log_evidence == pytest.approx(held.log_evidence, abs=1e-6)
    ours, theirs = (one.coefficients[["estimate", "err"]] for one in (fit, held))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-7)


def test_frames_series_and_arrays(frame, held):
    lazy = dd.from_pandas(frame, npartitions=11)
    fit = bc.fit("volts", "kelvin", data=lazy, sigma="u", **OPTIONS)
    assert_same(fit, held)
    assert "kelvin against volts: 237,600 rows used, 2,400 rows left out" in fit.summary()
    np.testing.assert_array_equal(fit.residuals["y"], frame["kelvin"][fit.residuals.index])
    assert_same(bc.fit(lazy["volts"], lazy["kelvin"], sigma=lazy["u"], **OPTIONS), held)
    x, y, u = (da.from_array(frame[k].to_numpy(), n * 10**4) for n, k in enumerate(frame, 10))
    assert_same(bc.fit(x, y, sigma=u, progress=True, **OPTIONS), held)
    x, y, u = (lazy[name].to_dask_array() for name in frame)  # of unknown lengths
    assert_same(bc.fit(x, y, sigma=u, **OPTIONS), held)


def test_several_inputs_a_spline_and_a_small_table(frame):
    lazy = dd.from_pandas(frame, npartitions=2)
    for x, options in (["volts", "u"], {"order": 2}), ("volts", {"order": 6, "basis": "spline"}):
        fits = (bc.fit(x, "kelvin", data=d, engine="exact", **options) for d in (lazy, frame))
        assert_same(*fits)
    few = frame[::1000]
    fit = bc.fit("volts", "kelvin", data=dd.from_pandas(few, npartitions=9), **OPTIONS)
    assert fit.summary() == bc.fit("volts", "kelvin", data=few, **OPTIONS).summary()


def test_each_partition_is_read_once(frame):
    reads = []

    def load(j):
        reads.append(j)
        return frame[j::3000]

    lazy = dd.from_map(load, range(4), meta=frame[:0])
    bc.fit("volts", "kelvin", data=lazy, **OPTIONS)
    bc.fit(lazy["volts"], lazy["kelvin"], **OPTIONS)
    assert sorted(reads) == [0, 0, 1, 1, 2, 2, 3, 3]


def line(n=400):
    x = np.random.default_rng(0).uniform(0, 1, n)
    return pd.DataFrame({"x": x, "y": 2 * x + 0.01 * np.sin(np.arange(n)), "u": 0.01 + x / 100})


PAIRS = {
    "persisted apart": lambda e, p: (e.x.persist(), e.y.persist(), e.u.persist()),
    "one persisted": lambda e, p: (e[["x"]], e.y.persist(), e.u * 1),
    "a series and an array": lambda e, p: (e.x, e.y.to_dask_array(), e.u),
    "cut at other labels": lambda e, p: (*(dd.from_pandas(p[k], n) for n, k in enumerate(p, 3)),),
}


@pytest.mark.parametrize("name", PAIRS)
def test_columns_pair_by_position_whatever_their_labels(name):
    rows = line()
    x, y, u = PAIRS[name](dd.from_pandas(rows, 4).reset_index(drop=True), rows)
    options = OPTIONS | {"order": 1}
    assert_same(bc.fit(x, y, sigma=u, **options), bc.fit(rows.x, rows.y, sigma=rows.u, **options))


def test_columns_that_cannot_be_paired_are_refused():
    rows = line()
    lazy = dd.from_pandas(rows, 4).reset_index(drop=True)
    for message, y in [
        ("different numbers of blocks", dd.from_pandas(rows, 5).reset_index(drop=True).y),
        ("partition .* has no partner", lazy.y[lazy.y > 0.5]),
        ("partition .* different row labels", lazy.y.map_partitions(lambda part: part[::-1])),
    ]:
        with pytest.raises(bc.InputError, match=message):
            bc.fit(lazy.x, y, **OPTIONS)


def test_columns_of_one_parquet_folder_are_cut_alike(tmp_path):
    rows = line().assign(remark="a long text " * 20)
    dd.from_pandas(rows, 8).to_parquet(tmp_path, write_index=False)
    lazy, held = (
        dd.read_parquet(tmp_path),
        bc.fit(rows[["x", "u"]], rows.y, order=1, engine="exact"),
    )
    assert_same(bc.fit(lazy[["x", "u"]], lazy.y, order=1, engine="exact"), held)


def test_refusals():
    x = da.arange(10.0, chunks=4)
    table = dd.from_pandas(pd.DataFrame({"a": range(6), "b": [1, 2, 3, 4, np.inf, 6]}), 2)
    for message, args, options in [
        ("needs all rows", (x, x), {"x_sigma": 0.1}),
        ("all be Dask collections", (x, np.arange(10.0)), {}),
        ("differ in length", (x, x[1:]), {}),
        ("covariance", (x, x), {"sigma": da.eye(10)}),
        ("row 9: inf", (x, da.where(x == 9, np.inf, x)), {}),
        ("partition 1: column 'b', row 4", ("a", "b"), {"data": table}),
        ("no column 'c'", ("a", "c"), {"data": table}),
    ]:
        with pytest.raises(bc.InputError, match=message):
            bc.fit(*args, **options)


def test_the_command_joins_a_cluster(workers, frame, held, tmp_path, capsys):
    frame.to_parquet(path := tmp_path / "run.parquet")
    flags = "--sigma u --order 5 --engine exact --draws 50 --json --no-report --scheduler"
    before = workers.scheduler.n_tasks
    assert (
        main(["fit", str(path), "--out", str(tmp_path), *flags.split(), workers.scheduler_address])
        == 0
    )
    assert workers.scheduler.n_tasks > before
    result = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(result["coefficients"], held.coefficients["estimate"], rtol=1e-7)


@pytest.mark.long
def test_a_worker_killed_midway_changes_nothing(workers, frame, held, tmp_path):
    mark, own = tmp_path / "killed", os.getpid()

    def load(start):
        if start == N // 2 and not mark.exists() and os.getpid() != own:
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return pd.read_parquet(path)[start : start + N // 12]

    frame.to_parquet(path := tmp_path / "rows.parquet")
    lazy = dd.from_map(load, range(0, N, N // 12), meta=frame[:0])
    with cluster.joined(workers.scheduler_address):
        assert_same(bc.fit("volts", "kelvin", data=lazy, sigma="u", **OPTIONS), held)
    assert mark.exists()


def test_a_scheduler_that_is_not_there():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with (
            pytest.raises(bc.InputError, match="cannot join"),
            cluster.joined(address, timeout=0.3),
        ):
            pass


def test_dask_is_optional():
    script = (
        "import sys; sys.modules.update(dask=None, distributed=None)\n"
        "import bayescurve as bc, bayescurve.cluster as cluster\n"
        "bc.fit_stream([(range(5), [1, 3, 2, 5, 4])], engine='exact')\n"
        "with cluster.joined('tcp://127.0.0.1:0'): pass\n"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'bayescurve[dask]'" in run.stderr
