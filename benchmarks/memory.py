"""Peak memory of `bayescurve fit` on 5 and on 50 million rows of Parquet.

    python benchmarks/memory.py [--rows N] [--csv]

Each is the whole default command, report included, in a process of its own. The files, 1 GB
together, are written to a temporary folder and removed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BLOCK = 2**20  # rows in a row group, as Arrow writes them by default
MOST_RATIO, MOST_BYTES = 1.2, 10**9


def write(path: Path, rows: int) -> None:
    """A noisy sine in order of x, so that every block widens the range."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    rng, schema = np.random.default_rng(0), pa.schema({"x": pa.float64(), "y": pa.float64()})
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, schema) as file:
        for start in range(0, rows, BLOCK):
            x = np.arange(start, min(start + BLOCK, rows)) / rows
            file.write(pa.table({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.1, len(x))}))


def measure(path: Path) -> tuple[int, float]:
    """The peak resident bytes of the command, and its seconds."""
    command = [sys.executable, "-m", "bayescurve", "fit", path, "--out", path.with_suffix("")]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--no-progress"], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"bayescurve fit failed on {path.name}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000, help="of the smaller file")
    parser.add_argument("--csv", action="store_true", help="CSV in place of Parquet")
    args, peaks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for rows in 1000, args.rows, 10 * args.rows:
            path = Path(folder, f"{rows}.{'csv' if args.csv else 'parquet'}")
            write(path, rows)
            peak, seconds = measure(path)
            if rows > 1000:  # the first run only fills the compiler's cache
                print(f"{rows:>12,} rows  {peak / 1e6:6.0f} MB  {seconds:6.1f} s", flush=True)
                peaks.append(peak)
    ratio = peaks[1] / peaks[0]
    verdict = "met" if ratio <= MOST_RATIO and max(peaks) < MOST_BYTES else "MISSED"
    print(f"ratio {ratio:.2f}; the target, at most {MOST_RATIO} and under 1 GB, is {verdict}")


if __name__ == "__main__":
    main()
