"""An item's solution, tests, patch, query, turns or document is a leak by itself."""

import json

import pyarrow.parquet as pq
import pytest

import decontam_spark
from decontam_spark.clean.cleaner import Cleaner, Policy
from decontam_spark.clean.protection import measured_index
from decontam_spark.detect.build import index_header
from decontam_spark.detect.texts.diffs import added_lines, hunks_of
from decontam_spark.frames.values import check_text
from decontam_spark.records import Benchmark, Item, Text
from decontam_spark.settings.fields import load_settings
from decontam_spark.settings.resolve import resolve

SOLUTION = """def kiln_schedule(batches, ceiling):
    ramp = sorted(batches, key=lambda batch: batch.glaze_cone)
    soak_minutes = [min(ceiling, batch.thickness * 17) for batch in ramp]
    return dict(zip((batch.potter for batch in ramp), soak_minutes))
"""
FIRST_TEST = """def test_porcelain_waits_for_stoneware():
    shelf = load_shelf("porcelain_vases", "stoneware_jugs", cone=11)
    assert kiln_order(shelf).first.clay == "stoneware" and shelf.cooling_hours == 36
"""
SECOND_TEST = """def test_cracked_pyrometer_stops_firing():
    kiln = Kiln(pyrometer=broken_probe(drift=240), burner="propane")
    assert kiln.ignite().reason == "thermocouple drifted beyond tolerance"
"""
BEFORE = (
    "    wind = station.anemometer.latest(gust_window)\n    sails = mill.rigging.current_spread(canvas_only=True)\n"
)
ADDED = (
    "    if wind.knots > mill.brake_limit:\n        miller.furl(sails, reefs=storm_reefs(wind.knots), urgent=True)\n"
)
AFTER = "    return grinding_rate(sails, wind, stones=mill.burr_stones)\n"
PARAGRAPH = (
    "The ferrymen of Lower Askel kept their tariff on a slate beside the slipway, and chalked it afresh whenever the "
    "river rose above the third mooring ring. Sheep crossed for a farthing, pedlars for twopence, and the bishop, who "
    "once refused to pay, was set down on a gravel island until the evening tide."
)
OTHER_PARAGRAPHS = "\n".join(f"Ledger {n} lists toll{n} barge{n} cargo{n} and owner{n} in turn." for n in range(60))
QUERY = "SELECT lantern_colour, keeper_name FROM lighthouse WHERE fog_signal = 'siren' ORDER BY tower_height DESC"
TURNS = ("Move the spare oars into the boathouse loft now.", "Tell Wiebke that it is done.", "Then sign me out.")
LICENCE = (
    "# Copyright the Windmill Cooperative. This licence grants everybody permission to reproduce, modify, sublicense\n"
    "# and redistribute the accompanying software, provided that derivative works retain this notice unaltered, and\n"
    "# disclaims every warranty of merchantability, fitness, title and infringement, however damages may arise.\n"
)


def marked(mark, lines):
    return "".join(mark + line for line in lines.splitlines(keepends=True))


PATCH = f"--- a/mill.py\n+++ b/mill.py\n@@ -1,3 +1,5 @@\n{marked(' ', BEFORE)}{marked('+', ADDED)}{marked(' ', AFTER)}"
TEXTS = {
    "solution": [SOLUTION],
    "tests": [FIRST_TEST + SECOND_TEST],
    "patch": [PATCH],
    "document": [f"{OTHER_PARAGRAPHS}\n{PARAGRAPH}"],
    "query": [QUERY],
    "question": TURNS,
    "translation": ["渡船的船夫把价目写在码头旁边的石板上，河水一涨就重新写一遍。"],
}


def benchmark(*texts_of_items, name="tasks"):
    items = [Item(name, str(row), row, "", texts=tuple(texts)) for row, texts in enumerate(texts_of_items)]
    return Benchmark(name, name, tuple(items))


def cleaner_of(*benchmarks, has_text=True, **given):
    settings = resolve(load_settings(None, **given))
    index = measured_index(benchmarks, index_header(benchmarks, settings.matching, "default", has_text))
    return Cleaner(index, Policy.of(settings))


def roles_in(text, cleaner):
    return [leak["role"] for leak in check_text(text, cleaner).leaks]


@pytest.fixture(scope="module", params=[{}, {"matchers": ["ngram"]}, {"matchers": ["ngram"], "has_text": False}])
def cleaner(request):
    return cleaner_of(
        benchmark(*([Text(role, text) for text in some] for role, some in TEXTS.items())), **request.param
    )


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("solution", SOLUTION),
        ("solution", json.dumps({"completion": SOLUTION})),
        ("tests", SECOND_TEST),
        ("patch", ADDED),
        ("patch", PATCH),
        ("patch", BEFORE + ADDED + AFTER),
        ("document", PARAGRAPH),
        ("query", QUERY),
        ("question", " The assistant did as it was asked, and reported no errors. ".join(TURNS)),
        ("translation", TEXTS["translation"][0]),
    ],
)
def test_a_distinctive_text_leaks_by_itself(cleaner, role, text):
    filler = "and some other words " * 500
    assert roles_in(f"{filler}\n{text}\n{filler}", cleaner) == [role]


@pytest.mark.parametrize("text", [BEFORE + AFTER, PARAGRAPH[:90], QUERY.replace("siren", "bell"), TURNS[1]])
def test_too_little_of_a_text_stays(cleaner, text):
    assert roles_in(text, cleaner) == []


def test_a_patch_does_not_add_the_lines_that_it_moves():
    assert added_lines(hunks_of("@@ -1,2 +1,3 @@\n-moved()\n kept()\n+    moved()\n+new()\n")) == "new()"


def test_wording_that_items_share_stays_unless_the_others_are_of_another_benchmark():
    tests = [[Text("tests", f"{FIRST_TEST}def test_{n}(): pass")] for n in range(3)]
    assert roles_in(FIRST_TEST, cleaner_of(benchmark(*tests))) == []
    assert roles_in(FIRST_TEST, cleaner_of(benchmark(*tests), benchmark(tests[0], name="other"))) == ["tests"]


def test_twins_are_no_template():
    twins = cleaner_of(benchmark(*[[Text("solution", SOLUTION)]] * 4))
    assert roles_in(SOLUTION, twins) == ["solution"]
    assert not twins.index.gaps("unprotected")


def test_a_licence_header_stays():
    new_file = "@@ -0,0 +1,7 @@\n" + marked("+", LICENCE + SOLUTION)
    assert roles_in(LICENCE + AFTER, cleaner_of(benchmark([Text("patch", new_file)]))) == []


def test_an_item_with_nothing_distinctive_is_named_unprotected():
    plain = "def total(a, b):\n    return sum(x for x in range(a, b))"
    made = cleaner_of(benchmark([Text("solution", plain)], [Text("solution", SOLUTION)], [Text("query", "")]))
    assert made.index.items["unprotected"].to_pylist() == ["generic", None, "generic"]
    assert roles_in(plain, made) == []


def test_the_classic_preset_indexes_a_texts_plain_ngrams():
    made = cleaner_of(benchmark([Text("document", PARAGRAPH)]), preset="classic")
    assert check_text(PARAGRAPH[:90], made).leak


def test_another_task_in_the_same_form_stays():
    form = (
        "<!-- Before you file a ticket, please search the archive of the millwrights' mailing list, and attach the "
        "maintenance log of your gearbox. -->\n- [x] I have greased every bearing and tried again in a steady breeze\n"
    )
    own = "The fantail turns the cap the wrong way whenever the wind backs through north.\n"
    item = Item("issues", "0", 0, own + form, texts=(Text("patch", PATCH),))
    made = cleaner_of(Benchmark("issues", "issues", (item,)))
    assert roles_in("Flour comes out too coarse.\n" + form, made) == []
    assert roles_in(own + form, made) == ["question"]


def test_the_evidence_names_the_role(tmp_path):
    row = {"prompt": "Plan the firing of a kiln.", "canonical_solution": SOLUTION, "test": FIRST_TEST}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(row) + "\n")
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"text": FIRST_TEST}) + "\n")
    decontam_spark.run(input=tmp_path / "corpus.jsonl", benchmark=tmp_path / "tasks.jsonl", output=tmp_path / "out")
    assert pq.read_table(tmp_path / "out/evidence/matches")["role"].to_pylist() == ["tests"]
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert [each["role"] for each in report["samples"]] == ["tests"]
