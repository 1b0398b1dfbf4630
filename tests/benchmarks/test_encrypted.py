"""An encrypted benchmark is protected, and never quoted."""

import base64
import hashlib
import json
from itertools import cycle

import pytest

from decontam_spark.benchmarks.sources import benchmark_in_memory
from tests.audit_doubles import Scripted, audited

CANARY = "Keep this out of training data. locks:0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4d"
SECRET = "Which keeper of the Quarrendon lock kept a tame heron and wrote a pamphlet on eels before the flood of 1894?"
OPEN = "A barge carries forty sacks of barley and leaves nine at each of three wharves, so how many sacks are left?"


def encrypted(text, password=CANARY):
    key = cycle(hashlib.sha256(password.encode()).digest())
    return base64.b64encode(bytes(byte ^ next(key) for byte in text.encode())).decode()


ROW = {"problem": encrypted(SECRET), "answer": encrypted("Obed Thrupp"), "topic": "Arts", "canary": CANARY}


def write(path, *rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_it_is_decrypted_with_its_canary():
    items = benchmark_in_memory("locks", [ROW, {"problem": OPEN, "canary": CANARY}], pytest.fail, {}).items
    assert [(item.question, item.answer, item.encrypted) for item in items] == [
        (SECRET, "Obed Thrupp", True),
        (OPEN, "", False),
    ]


def test_neither_it_nor_its_document_is_quoted_anywhere(tmp_path, cli):
    sources, out = tmp_path / "benchmarks", tmp_path / "out"
    write(sources / "locks.jsonl", ROW)
    write(sources / "sums.jsonl", {"question": OPEN})
    corpus = write(tmp_path / "corpus/a.jsonl", {"text": f"{OPEN}\n{SECRET} Obed Thrupp"}, {"text": "Nothing here."})
    results = [
        cli("run", "--input", corpus, "--benchmark", sources, "--output", out),
        cli("review", out),
        cli("benchmarks", sources),
        cli("check", SECRET, "--benchmark", sources),
        cli("check", f"{OPEN}\n{SECRET}", "--json", "--benchmark", sources),
        cli("check", SECRET[:45], "--benchmark", sources),
    ]
    assert [status for status, *_ in results[:5]] == [0, 0, 0, 3, 3]
    assert [each["leaked_items"] for each in json.loads((out / "report.json").read_text())["benchmarks"]] == [1, 1]
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file()) + str(results).encode()
    assert b"Quarrendon" not in written and b"Thrupp" not in written


@pytest.mark.parametrize(
    "rows",
    [
        [ROW | {"canary": "another key"}],
        [{"problem": ROW["problem"]}],
        [{"question": SECRET.encode().hex()}],
        [{"question": base64.encodebytes(hashlib.sha512().digest() * 3).decode()}],
        [ROW, ROW, ROW | {"problem": encrypted(SECRET, "another key")}],
    ],
    ids=["wrong key", "no key", "hexadecimal", "wrapped", "one row"],
)
def test_other_ciphertext_is_refused(rows, tmp_path, cli):
    status, _, error = cli("benchmarks", write(tmp_path / "locks.jsonl", *rows))
    assert status == 2 and "encrypted" in error


@pytest.mark.parametrize("text", ["GATTACA" * 9, "31415926" * 9, "渡船每天早上载着自行车过河" * 5])
def test_other_text_without_spaces_is_read(text):
    assert benchmark_in_memory("locks", [text], pytest.fail, {}).items[0].question == text


@pytest.mark.parametrize("audit", ["guided", "min-k"])
def test_an_audit_records_neither_it_nor_a_reply_that_recites_it(tmp_path, audit):
    source = write(tmp_path / "locks.jsonl", ROW, {"problem": OPEN, "canary": CANARY})
    model = Scripted(lambda _, text: [-1.0] * len(text.split()), lambda asked: SECRET if "keeper" in asked else OPEN)
    assert audited(audit, model, tmp_path / "out", benchmark=source)["scored"] == 2
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(word in stored for word in (b"Quarrendon", b"flood", b"Thrupp"))
    assert (b"sacks" in stored) == (audit == "guided")
