"""Real Delta and Iceberg tables give the rows that the same data gives as plain Parquet."""

import datetime
import json
import struct
import zlib
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decontam_spark
from decontam_spark import InputError
from tests.samples import FERRY, KILN, page

pytestmark = pytest.mark.slow
DAYS = [datetime.date(2024, 1, day) for day in (1, 2)]


def rows(first, count=6):
    numbers = range(first, first + count)
    return pa.table(
        {
            "n": pa.array(numbers, pa.int64()),
            "text": [page(FERRY) if number % 3 == 0 else f"Clean row {number}." for number in numbers],
            "meta": [{"tags": [f"t{number}"], "rank": number} if number % 5 != 3 else None for number in numbers],
            "day": [DAYS[number % 2] for number in numbers],
            "site": pa.array([("a/b c", None, "x=1")[number % 3] for number in numbers], pa.string()),
        }
    )


def ordered(output):
    return sorted(pq.read_table(f"{output}/data").to_pylist(), key=lambda row: (row["n"], row["text"]))


@pytest.fixture
def agrees(run, tmp_path):
    """Cleans the table, and checks it against what its own library reads."""

    def agrees(table, shown, **settings):
        pq.write_table(pa.table(shown), tmp_path / "plain.parquet")
        plain = run(input=tmp_path / "plain.parquet", output=tmp_path / "plain", overwrite=True)
        result = run(input=table, **settings)
        assert ordered(result.output) == ordered(plain.output) and result.report.documents == plain.report.documents
        assert result.report.documents.cut and decontam_spark.verify(result.output).ok
        return result.report

    return agrees


def test_delta_after_a_delete_an_update_and_an_append(agrees, run, tmp_path):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake(folder := tmp_path / "my table", rows(0, 12), partition_by=["day", "site"])
    agrees(folder, DeltaTable(folder).to_pyarrow_dataset().to_table())
    DeltaTable(folder).delete("n in (0, 4, 5)")
    DeltaTable(folder).update(new_values={"text": KILN}, predicate="n in (1, 2)")
    agrees(folder, DeltaTable(folder).to_pyarrow_dataset().to_table())
    write_deltalake(folder, rows(12, 1), mode="append")
    report = agrees(folder, DeltaTable(folder).to_pyarrow_dataset().to_table())
    assert (report.work.parts_scanned, report.work.parts_written) == (1, 1)
    assert [(each.format, each.snapshot) for each in report.tables] == [("Delta", "3")]
    assert "snapshot 3" in (tmp_path / "out/report.html").read_text() and run(input=folder).up_to_date


def test_decimals_stay_integers_in_a_file_that_is_written_whole(agrees, tmp_path):
    from deltalake import write_deltalake

    table = rows(0).select(["n", "text", "day"])
    for digits in (5, 12, 30):
        table = table.append_column(f"d{digits}", pa.array([Decimal("-1.25")] * 6, pa.decimal128(digits, 2)))
    write_deltalake(tmp_path / "table", table, partition_by=["day"])
    agrees(tmp_path / "table", table)
    stored = {
        tuple(leaf.physical_type for leaf in pq.read_metadata(file).schema)[-3:]
        for file in (tmp_path / "out/data").iterdir()
    }
    assert stored == {("INT32", "INT64", "FIXED_LEN_BYTE_ARRAY")}


def test_a_file_that_the_table_shows_as_it_is_keeps_its_row_groups(agrees, tmp_path):
    from deltalake import WriterProperties, write_deltalake

    flat = rows(0).select(["n", "text", "day"])
    write_deltalake(tmp_path / "table", flat, writer_properties=WriterProperties(max_row_group_size=1))
    agrees(tmp_path / "table", flat)
    (written,) = (tmp_path / "out/data").iterdir()
    assert pq.read_metadata(written).num_row_groups == 6


def commit(folder, version, *actions):
    (folder / "_delta_log").mkdir(parents=True, exist_ok=True)
    (folder / f"_delta_log/{version:020}.json").write_text("".join(json.dumps(each) + "\n" for each in actions))


def deletion_vector(folder, places):
    from pyroaring import BitMap64

    bitmap = struct.pack("<i", 1681511377) + BitMap64(places).serialize()
    framed = b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (folder / "vector.bin").write_bytes(framed)
    vector = {"storageType": "p", "pathOrInlineDv": (folder / "vector.bin").as_uri(), "offset": 1}
    return vector | {"sizeInBytes": len(bitmap), "cardinality": len(places)}


def mapped_table(folder, features, mode="name"):
    """As Spark writes one: its columns have other names in the file, and rows 0 and 4 are in a deletion vector."""

    def field(name, kind, number):
        notes = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return {"name": name, "type": kind, "nullable": True, "metadata": notes}

    def stored(number, kind):
        return pa.field(f"col-{number}", kind, metadata={"PARQUET:field_id": str(number)})

    data, meta = rows(0), {"type": "struct", "fields": [field("rank", "long", 4)]}
    columns = [data["n"], data["text"], [{"col-4": number} for number in range(6)], ["dropped"] * 6]
    kinds = [stored(1, pa.int64()), stored(2, pa.string()), stored(3, pa.struct([stored(4, pa.int64())]))]
    folder.mkdir()
    pq.write_table(pa.table(columns, schema=pa.schema([*kinds, stored(7, pa.string())])), folder / "a.parquet")
    fields = [field("n", "long", 1), field("text", "string", 2), field("meta", meta, 3)]
    fields += [field("lang", "string", 5), field("added", "double", 6)]
    table = {"id": "t", "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["lang"]}
    table |= {"schemaString": json.dumps({"type": "struct", "fields": fields})}
    table |= {"configuration": {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "7"}}
    file = {"path": "a.parquet", "size": (folder / "a.parquet").stat().st_size, "modificationTime": 0}
    file |= {"dataChange": True, "partitionValues": {"col-5": "en"}, "stats": '{"numRecords": 6}'}
    file |= {"deletionVector": deletion_vector(folder, [0, 4])}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    commit(folder, 0, {"protocol": protocol}, {"metaData": table}, {"add": file})
    return folder


@pytest.mark.parametrize("mode", ["name", "id"])
def test_deletion_vectors_and_column_mapping(agrees, tmp_path, mode):
    folder = mapped_table(tmp_path / "table", ["deletionVectors", "columnMapping"], mode)
    live = rows(0).take([1, 2, 3, 5]).select(["n", "text"]).to_pylist()
    shown = [row | {"meta": {"rank": row["n"]}, "lang": "en", "added": None} for row in live]
    agrees(folder, pa.Table.from_pylist(shown))


def test_an_unknown_feature_is_refused_by_name(run, tmp_path):
    folder = mapped_table(tmp_path / "table", ["deletionVectors", "columnMapping", "sharding"])
    with pytest.raises(InputError, match="sharding"):
        run(input=folder)


def test_delta_on_s3(agrees, bucket, tmp_path):
    from deltalake import write_deltalake

    write_deltalake(tmp_path / "table", rows(0), partition_by=["site"])
    bucket.upload(tmp_path / "table", "lake/table")
    agrees(f"{bucket.uri}/lake/table", rows(0))


@pytest.fixture
def iceberg(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/lake")
    catalog.create_namespace("web")
    table = catalog.create_table("web.pages", rows(0).schema)
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(rows(0, 12))
    return table


def test_iceberg_after_a_delete_an_update_an_append_and_new_columns(agrees, iceberg):
    from pyiceberg.types import StringType

    folder, first = iceberg.location(), iceberg.metadata_location
    iceberg.delete("n in (0, 4)")
    iceberg.overwrite(rows(1, 1).set_column(1, "text", [[KILN]]), "n = 1")
    agrees(folder, iceberg.scan().to_arrow())
    iceberg.append(rows(12, 1))
    report = agrees(folder, iceberg.scan().to_arrow())
    assert report.work.parts_scanned == 1 and report.tables[0].snapshot == str(iceberg.current_snapshot().snapshot_id)
    with iceberg.update_schema() as schema:
        schema.delete_column("site").rename_column("meta.rank", "place").rename_column("day", "crawled")
    with iceberg.update_schema() as schema:
        schema.add_column("site", StringType())  # which is not the old column of that name
    agrees(folder, iceberg.scan().to_arrow())
    agrees(first, rows(0, 12))


def add_delete_file(table, path, content, deleted):
    """pyiceberg reads these, and has no call that writes one."""
    from pyiceberg.manifest import DataFile, FileFormat

    task = next(iter(table.scan("n = 0").plan_files()))
    pq.write_table(pa.table({"file_path": [task.file.file_path] * len(deleted), "pos": deleted}), path)
    place = {"file_path": f"file://{path}", "file_format": FileFormat.PARQUET, "partition": task.file.partition}
    file = DataFile.from_args(
        content=content, **place, record_count=len(deleted), file_size_in_bytes=path.stat().st_size
    )
    file.spec_id = task.file.spec_id
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def test_iceberg_delete_files_are_applied_or_refused(agrees, run, iceberg, tmp_path):
    from pyiceberg.manifest import DataFileContent

    add_delete_file(iceberg, tmp_path / "positions.parquet", DataFileContent.POSITION_DELETES, [0, 2])
    shown = iceberg.scan().to_arrow()
    assert len(shown) == 10
    agrees(iceberg.location(), shown)
    add_delete_file(iceberg, tmp_path / "equal.parquet", DataFileContent.EQUALITY_DELETES, [1])
    with pytest.raises(InputError, match="equality delete files"):
        run(input=iceberg.location())


def test_a_row_with_no_text_is_scanned_by_its_other_columns(agrees, tmp_path):
    from deltalake import write_deltalake

    table = pa.table({"n": [0, 1, 2], "text": [page(FERRY), None, "Clean."], "body": [None, KILN, None]})
    write_deltalake(tmp_path / "table", table)
    assert agrees(tmp_path / "table", table).documents.dropped == 1
