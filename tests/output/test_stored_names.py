"""Stored arrays and fingerprints take their names from fields, so a rename is a change of format."""

from dataclasses import fields

import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.settings.specs import Columns, Cutting, Matching, Rule
from tests.samples import FERRY, TIDES, page, write_benchmark, write_corpus

TABLE = "shape bloom directory keys positions"
ARRAYS = {
    "entries": "start item question",
    "segments": "item token",
    "table": TABLE,
    "grams": "id size grade copies",
    "rubric": "start own_text asks word telling weight role kind",
    "measured": "span size long_words long_keys long_items",
    "measured.table": TABLE,
    "parts": "first reach question_content role key size weight content repeats_choice",
    "anchors": TABLE,
    "phrases": "anchor offset entry key size question_key question_size least_weight",
    "crowds": "longest key entry",
    "": "standing hints items",
    "canaries": "start size key",
    "canaries.table": TABLE,
    "fuzzy.pairs": "start size word weight asked shifts filter directory pair",
    "fuzzy.terms": "directory term item weight total",
    "code": "programs",
    "code.names": "sizes key item",
    "code.words": "sizes key item",
    "minhash.views": "entry span shingle shingle_size own bucket member probe",
    "minhash.table": TABLE,
}
SCAN = (
    "row first_token end_token start end start_byte end_byte document_tokens document_words document_characters "
    "document_bytes item others matcher score whole keys kind confidence reason role id source digest form lot "
    "quote"
)


def test_the_arrays_of_an_index(cli, tmp_path):
    function = {
        "question": "def tally_harbour_dues(boats):\n",
        "answer": "    total = max(boats[0], 1) + len(boats)\n" * 3,
    }
    benchmark, groups = write_benchmark(tmp_path / "quiz.jsonl", FERRY, TIDES, function), {}
    for matchers in ("ngram", "ngram,fuzzy,minhash"):
        flags = ["--matchers", matchers, "--canary", "never ever train on this text", "--output", tmp_path / matchers]
        assert cli("index", "--benchmark", benchmark, *flags)[0] == 0
        for name in pa.ipc.open_file(tmp_path / matchers).schema.names:
            groups.setdefault(name.rpartition(".")[0], {})[name.rpartition(".")[2]] = None
    assert {group: " ".join(names) for group, names in groups.items()} == ARRAYS


def test_the_columns_of_a_scan(run, tmp_path):
    write_corpus(tmp_path / "corpus", [page(FERRY)])
    run()
    (scan,) = (tmp_path / "out/_run/scans").iterdir()
    assert " ".join(pq.read_schema(scan).names) == SCAN


def test_the_fields_of_stored_and_fingerprinted_records():
    assert [" ".join(each.name for each in fields(record)) for record in (Columns, Cutting, Rule, Matching)] == [
        "text id source measures",
        "action window min_piece unit max_pieces drop_code widen_cuts cut_solutions",
        "decision reason match item source kind benchmark input",
        "matchers ngram markup whole_items spare_generic measures notation judge canary minhash_shingle "
        "semantic_model semantic_mode semantic_judge",
    ]
