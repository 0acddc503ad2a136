"""What is measured. Each suite gives some tables."""

import dataclasses
from collections.abc import Callable, Iterator

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from . import footprint
from .data import TABULAR
from .engines import OURS, OURS_IN_PYTHON, Engine, Job, Setup
from .measure import Bench, Contender
from .report import Table

ZSTD: Job = {"codec": "zstd", "level": 1}
WRITE_CODECS: dict[str, Job] = {"none": {"codec": "none"}, "snappy": {"codec": "snappy"}, "zstd": ZSTD}
IN_CODEC = "in codec"


def read_job(bench: Bench, workload: str, codec: str) -> Job:
    return {"op": "read_parquet", "path": bench.data.parquet(workload, codec)}


def write_job(bench: Bench, workload: str, codec: str) -> Job:
    return {"op": "write_parquet", "source": bench.data.arrow(workload), **WRITE_CODECS[codec]}


def codec_share(bench: Bench, job: Job, codec: str) -> dict[str, float]:
    """Give the share of our time on one thread that is spent inside the codec."""
    ours = bench.ours(threads=1)
    if codec != "none":
        with bench.reporting(ours, job):
            reply = bench.engine(ours.setup).run({**bench.with_output(job), "time_codec": True})
            return {IN_CODEC: reply["codec_seconds"] / reply["seconds"]}
    return {}


def read(bench: Bench) -> Iterator[Table]:
    """Parquet reads, with each codec."""
    for codec, target in (("none", "2.2x"), ("snappy", "1.5x"), ("zstd", "1.3x")):
        table = Table(f"Parquet read, {codec}", target=target, units={IN_CODEC: "%"})
        for workload in bench.workloads:
            job, ours = read_job(bench, workload, codec), [bench.ours(), bench.ours("with views", views=True)]
            cell = bench.measure(job, bench.data.table(workload), ours)
            table.rows[workload] = cell.seconds | codec_share(bench, job, codec)
        yield table


def write_with(bench: Bench, targets: dict[str, str]) -> Iterator[Table]:
    times = {c: Table(f"Parquet write, {c}", target=target, units={IN_CODEC: "%"}) for c, target in targets.items()}
    sizes = {c: Table(f"File size, {c}", "MB", "at most 1x", baseline="pyarrow", inverse=True) for c in targets}
    compact_sizes = Table("File size, zstd, compact", "MB", "at most 0.93x", subject="compact", inverse=True)
    compact_times = Table("Parquet write, zstd, compact", target="1x", subject="compact")
    # Each engine loads a workload once, for all codecs.
    for workload in bench.workloads:
        for codec in targets:
            job, also_compact = write_job(bench, workload, codec), codec == "zstd" and workload in TABULAR
            ours = [bench.ours()] + [bench.ours("compact", compact=True)] * also_compact
            cell = bench.measure(job, bench.data.table(workload), ours)
            if also_compact:
                compact_sizes.rows[workload], compact_times.rows[workload] = {**cell.file_bytes}, {**cell.seconds}
                cell.file_bytes.pop("compact", None)
                cell.seconds.pop("compact", None)
            times[codec].rows[workload] = cell.seconds | codec_share(bench, job, codec)
            sizes[codec].rows[workload] = cell.file_bytes
    yield from (*times.values(), *sizes.values(), compact_sizes, compact_times)


def write(bench: Bench) -> Iterator[Table]:
    """Parquet writes with Snappy and ZSTD, and the files' sizes, default and compact."""
    return write_with(bench, {"snappy": "1.8x", "zstd": "1.5x"})


def write_uncompressed(bench: Bench) -> Iterator[Table]:
    """Parquet writes with no codec."""
    return write_with(bench, {"none": "1x"})


def threads(bench: Bench) -> Iterator[Table]:
    """Our second thread (or --threads) against our first."""
    many = max(2, bench.threads)
    for verb, make_job in (("read", read_job), ("write", write_job)):
        for codec in ("snappy", "zstd"):
            table = Table(f"Threads: {verb}, {codec}", target="1.7x", subject=f"{many} threads", baseline="1 thread")
            for workload in bench.workloads:
                ours = [bench.ours("1 thread", 1), bench.ours(table.subject, many)]
                cell = bench.measure(make_job(bench, workload, codec), bench.data.table(workload), ours, rivals=[])
                table.rows[workload] = cell.seconds
            yield table


def selective(bench: Bench) -> Iterator[Table]:
    """Two columns of a wide file, and filters on a sorted and an unsorted column."""
    if "wide" in bench.workloads:
        expected = bench.data.table("wide").select([10, 4001])
        job = {**read_job(bench, "wide", "snappy"), "columns": ",".join(expected.column_names)}
        yield Table("Two columns", target="2.5x", rows={"wide": bench.measure(job, expected).seconds})
    if "lineitem" not in bench.workloads:
        return
    lineitem = bench.data.table("lineitem")
    for title, target, column, share in (
        ("0.1 % range of the sorted key", "3x", "l_orderkey", 0.001),
        ("Unsorted 1 % predicate", "1.5x", "l_partkey", 0.01),
    ):
        low, high = pc.quantile(lineitem[column], [0.4, 0.4 + share], interpolation="lower").to_pylist()
        expected = lineitem.filter((pc.field(column) >= low) & (pc.field(column) <= high))
        job = {**read_job(bench, "lineitem", "snappy"), "where": column, "low": low, "high": high}
        yield Table(title, target=target, rows={"lineitem": bench.measure(job, expected).seconds})


def ipc(bench: Bench) -> Iterator[Table]:
    """Arrow IPC files: writes, and validated reads into memory."""
    reads, writes = Table("IPC read, validated", target="1x"), Table("IPC write", target="1x")
    for workload in bench.workloads:
        path, expected = bench.data.arrow(workload), bench.data.table(workload)
        reads.rows[workload] = bench.measure({"op": "read_ipc", "path": path}, expected).seconds
        writes.rows[workload] = bench.measure({"op": "write_ipc", "source": path}, expected).seconds
    yield from (reads, writes)


def jsonl(bench: Bench) -> Iterator[Table]:
    """JSONL reads with inference, and writes, of a quarter of each workload."""
    target = "2x (text: 1x)"
    reads, writes = Table("JSONL read", target=target), Table("JSONL write", target=target)
    for workload in (name for name in bench.workloads if name != "images"):
        expected = bench.data.json_table(workload)
        source, path = bench.data.save(f"{workload}.json", expected), bench.data.scratch / f"{workload}.jsonl"
        pl.read_ipc(source).write_ndjson(path)
        reads.rows[workload] = bench.measure({"op": "read_jsonl", "path": path}, expected).seconds
        writes.rows[workload] = bench.measure({"op": "write_jsonl", "source": source}, expected).seconds
        path.unlink()
    yield from (reads, writes)


def python(bench: Bench) -> Iterator[Table]:
    """A Python dict of lists to ZSTD Parquet. Builds and installs the wheel."""
    footprint.install_wheel()

    def unwrap_media(table: pa.Table) -> pa.Table:
        columns = [pc.struct_field(c, "bytes") if pa.types.is_struct(c.type) else c for c in table.columns]
        return pa.table(columns, names=table.column_names)

    for name, target, expected in (
        ("scalars", "1.7x", bench.data.python_scalars()),
        ("blobs", "2x", bench.data.python_blobs()),
    ):
        job = {"op": "write_values", "source": bench.data.save(name, expected), **ZSTD}
        setup = Setup(OURS_IN_PYTHON, bench.threads)
        ours = [Contender(OURS, setup), Contender("also as bytes", setup, {"returns_bytes": True})]
        cell = bench.measure(job, expected, ours, adapt=unwrap_media)
        yield Table(f"Python {name} to Parquet", target=target, rows={f"{expected.num_rows:,} rows": cell.seconds})


def tiny(bench: Bench) -> Iterator[Table]:
    """Ten rows, written and read back in memory."""
    table = Table("Ten rows written and read back", "µs", "2x")
    for workload in (name for name in bench.workloads if name in TABULAR):
        rows = bench.data.table(workload).slice(0, 10)
        job = {"op": "round_trip", "source": bench.data.save(f"{workload}.tiny", rows), **ZSTD}
        table.rows[workload] = bench.measure(job, rows).seconds
    yield table


def fresh(bench: Bench, job: Job, take: Callable[[Engine, Job], float], tuned: bool) -> dict[str, float]:
    row: dict[str, float] = {}
    for contender in (bench.ours(), *bench.rivals(job["op"])):
        contender.setup = dataclasses.replace(contender.setup, tuned=tuned)
        bench.in_fresh_process(contender, job, take)
        for figure in contender.runs:
            row[contender.label] = min(figure, row.get(contender.label, figure))
    return row


def first_read(bench: Bench) -> Iterator[Table]:
    """The first read in a new process, page faults and all, imports apart."""
    table = Table("First read in a new process, snappy")
    for workload in bench.workloads:
        job = read_job(bench, workload, "snappy")
        table.rows[workload] = fresh(bench, job, lambda engine, job: engine.run(job)["seconds"], tuned=True)
    yield table


def memory(bench: Bench) -> Iterator[Table]:
    """Peak memory of a streaming read and a streaming write (Linux only)."""
    reads = Table("Peak memory, streaming read", "MB", "over 1x")
    writes = Table("Peak memory, streaming write", "MB", "over 1x")
    for workload in bench.workloads:
        table = bench.data.table(workload)
        source = bench.data.save(workload, table, min(65_536, table.num_rows // 16 + 1))
        read_job = {"op": "stream_read", "path": bench.data.parquet(workload, "zstd")}
        # The tuning that makes arrow-rs faster would count against it here.
        reads.rows[workload] = fresh(bench, read_job, Engine.peak_memory, tuned=False)
        write_job = {"op": "stream_write", "source": source, **ZSTD}
        writes.rows[workload] = fresh(bench, write_job, Engine.peak_memory, tuned=False)
        source.unlink()
    yield from (reads, writes)


SUITES: dict[str, Callable[[Bench], Iterator[Table]]] = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        *(read, write, write_uncompressed, threads, selective, first_read, memory, tiny),
        *(ipc, jsonl, python, footprint.wheel, footprint.build),
    )
}
