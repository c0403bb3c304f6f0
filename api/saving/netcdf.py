"""The saved fit: ArviZ's groups for other programs, and the group that `load` reads."""

import io
import json
import zlib
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.errors import InputError
from bayescurve.saving import format1, schema
from bayescurve.saving.schema import UnknownPartError
from bayescurve.saving.values import Packer, Unpacker

FORMAT = 4
MARK = "bayescurve_format"
GROUP = "bayescurve"
MOST_ROWS = 250  # in the groups of size draws × rows, which would dwarf all else
SMALL = 2**16  # bytes. Smaller arrays share one variable, as each takes milliseconds to write
PROBED_DRAWS, PROBED_BYTES = 100, 2**12  # enough to decide how an array is stored
_HDF5 = b"\x89HDF\r\n\x1a\n"
# What h5py, json and the unpacking raise for bytes that are not as they were written.
_DAMAGE = (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError)


def to_bytes(fitted: Fitted) -> memoryview:
    """The whole file. It is made in memory, as HDF5 does not survive a full disk."""
    import h5netcdf
    import xarray as xr

    from bayescurve.analysis.arviz.idata import SAMPLE, to_groups

    packer = Packer()
    described = packer.pack(schema.to_record(fitted))
    arrays, places = _gathered(packer.arrays)
    checksums = {name: zlib.crc32(array) for name, array in arrays.items()}
    about = {"fit": described, "crc32": checksums, "small": places}
    arrays["manifest"] = np.frombuffer(
        manifest := json.dumps(about, allow_nan=False).encode(), np.uint8
    )
    variables = {
        name: (tuple(f"axis{j}_{length}" for j, length in enumerate(array.shape)), array)
        for name, array in arrays.items()
    }
    groups = to_groups(fitted, MOST_ROWS)
    groups[GROUP] = xr.Dataset(variables, attrs={"crc32": zlib.crc32(manifest)})
    for path, is_log in ("log_likelihood", True), ("posterior_predictive", False):
        by_row = groups[path].variables["t"]
        by_row.data = _narrowed(by_row.to_numpy(), is_log)
    # Coordinates that the groups agree on are written once, and inherited.
    drawn, thinned = groups["posterior"], groups["log_likelihood"]
    shared = {name: drawn[name] for name in SAMPLE if drawn.sizes[name] == thinned.sizes[name]}
    root = xr.Dataset({}, shared, {MARK: FORMAT, "bayescurve_version": version("bayescurve")})
    own_parts = {path: own.drop_vars(shared, errors="ignore") for path, own in groups.items()}
    # `DataTree.to_netcdf` does just this, but first loads Dask, which takes longer than a fit.
    with h5netcdf.File(stream := io.BytesIO(), "w") as file:
        for path, group in ({"/": root} | own_parts).items():
            # A coordinate that came after its variables would have to be attached to them again.
            dataset = group[[*group.coords, *group.data_vars]]
            encoding = {name: _deflation(own.to_numpy()) for name, own in dataset.variables.items()}
            dataset.dump_to_store(xr.backends.H5NetCDFStore(file, path, "w"), encoding=encoding)
    return stream.getbuffer()


def _gathered(arrays: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """With the bytes of the small ones joined as "small"; and each one's offset, type and shape."""
    small = {name: array for name, array in arrays.items() if array.nbytes < SMALL}
    offsets = accumulate((array.nbytes for array in small.values()), initial=0)
    places = {
        name: (offset, array.dtype.str, array.shape)
        for (name, array), offset in zip(small.items(), offsets, strict=False)
    }
    joined = np.frombuffer(b"".join(array.tobytes() for array in small.values()), np.uint8)
    return {name: arrays[name] for name in arrays if name not in small} | {"small": joined}, places


def _narrowed(values: Any, is_log: bool) -> Any:
    """Single precision, where its rounding hides far below the spread of the draws."""
    with np.errstate(over="ignore", under="ignore"):
        narrow = values.astype(np.float32, order="C")
    rounding = np.abs(narrow).max(axis=(0, 1)).astype(np.float64) * 2.0**-24
    spread = 1.0 if is_log else values[:, :PROBED_DRAWS].std(axis=(0, 1))
    fine = (rounding <= 1e-3 * spread) & (rounding > 1e-30) & (rounding < 1e30)
    return narrow if fine.all() else values


def _deflation(values: Any) -> dict[str, Any]:
    """Where it pays."""
    sample = values.ravel()[: PROBED_BYTES // values.itemsize].tobytes()
    pays = values.nbytes >= SMALL and len(zlib.compress(sample, 1)) < 0.7 * len(sample)
    options = {"compression": "gzip", "compression_opts": 1, "shuffle": values.dtype.kind == "i"}
    return {"_FillValue": None} | (options if pays else {})


def is_saved_fit(stream: BinaryIO) -> bool:
    """Whether the file carries our mark, of whatever version."""
    try:
        with h5py.File(stream) as file:
            return MARK in file.attrs
    except _DAMAGE:
        return False


def read(path: Path) -> Fitted:
    """The fit, wholly in memory and checked against its checksums."""
    shown = repr(str(path))
    foreign = InputError(f"{shown} is not a saved fit: give the fit.nc that bayescurve wrote")
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read the saved fit {shown}: {error.strerror}") from error
    try:
        with stream:
            if stream.read(len(_HDF5)) == _HDF5:
                with h5py.File(stream) as file:
                    if MARK in file.attrs:
                        return _unpack(file)
    except UnknownPartError as error:
        raise InputError(
            f"{shown} was saved by a newer bayescurve (it has {error}): upgrade to open it"
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{shown} is damaged or cut short: copy it again, or refit") from error
    raise foreign


def _unpack(file: Any) -> Fitted:
    if (number := file.attrs[MARK].item()) > FORMAT:
        raise UnknownPartError(f"format {number}, and this release reads up to {FORMAT}")
    group = file[GROUP]

    def checked(name: str, checksum: int) -> Any:
        array = group[name][...]
        if zlib.crc32(array) != checksum:
            raise ValueError(f"{name} does not match its checksum")
        return array

    manifest = json.loads(checked("manifest", group.attrs["crc32"].item()).tobytes())
    places = manifest.get("small", {})  # from format 3
    joined = checked("small", manifest["crc32"]["small"]) if places else b""

    def fetch(name: str) -> Any:
        if name not in places:
            return checked(name, manifest["crc32"][name])
        offset, dtype, shape = places[name]
        return np.ndarray(shape, dtype, joined, offset).copy()

    record = Unpacker(fetch).unpack(manifest["fit"])
    return schema.from_record(format1.migrate(record) if number == 1 else record)
