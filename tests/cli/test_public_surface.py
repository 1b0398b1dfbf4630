"""The commands, flags, config keys and report of 1.0.0. Later releases may add to them, and choose better models."""

import json
import os
import re

import pytest
import typer

import decontam_spark
from decontam_spark.cli.main import app
from tests.samples import FERRY, KILN, page, write_benchmark, write_shard

# The keys of the object at each path. A list stands for each of its objects.
ITEM = "benchmark id passage question choices answer"
REPORT = {
    "": "format version created has_data documents text benchmarks boilerplate_ngrams sources most_copied most_spared "
    "unprotected samples preview work settings warnings",
    "documents": "read unchanged cut dropped set_aside tagged pieces written",
    "text": "bytes_read bytes_removed",
    "benchmarks": "name source revision items unprotected_items leaked_items leaked_documents leaks spared "
    "below_threshold dirty_items",
    "benchmarks.dirty_items": "gpt3 palm llama3",
    "sources": "name leaked_documents",
    **dict.fromkeys(("most_copied", "most_spared", "unprotected"), "item documents reason"),
    **dict.fromkeys(("most_copied.item", "most_spared.item", "unprotected.item", "samples.item"), ITEM),
    "samples": "item shard row id source start end matcher score decision before text after",
    "preview": "changes cut dropped bytes_removed",
    "work": "shards parts parts_scanned parts_written seconds",
}

# NAME is a switch, NAME= takes a value, and NAME+ takes one any number of times. A default follows the =.
MATCHING = (
    "config= benchmark+ fields+ preset= matchers+ ngram= minhash-shingle= markup no-markup whole-items no-whole-items "
    "spare-generic no-spare-generic measures no-measures semantic-model= semantic-mode= semantic-judge= overwrite"
)
DECIDING = (
    "action= max-docs= window= min-piece= unit= max-pieces= output-format= fuzzy-threshold= minhash-threshold= "
    "semantic-threshold= master= partitions= max-bad-rows= allow-removals lease-seconds="
)
READING = "input+ output= index= text-column+ id-column= source-column= semantic-vectors= split-mb="

# Each command's arguments, as (required, how many), and its flags beside s3-endpoint=.
COMMANDS = {
    "run": ([], f"{READING} {MATCHING} {DECIDING}"),
    "scan": ([], f"{READING} {MATCHING} {DECIDING}"),
    "apply": ([(True, 1)], f"preview config= {DECIDING}"),
    "verify": ([(True, 1)], "master= partitions="),
    "review": ([(True, 1)], "benchmark= matcher= decision= min-score= max-score=1 limit=20"),
    "rescore": ([(True, 1), (True, -1)], "benchmark= metric= filter= llama3-threshold= json"),
    "benchmarks": ([(False, -1)], "benchmark+ limit=3 config= fields+ preset= ngram="),
    "index": ([], f"output= hashes-only {MATCHING}"),
    "estimate": ([], "config= input+ benchmark+ fields+ text-column+ semantic-model="),
}
EVERY_AUDIT = "model= benchmark= output= limit= fields= run= server= chat=auto seed= device= batch-size=16 overwrite"
LENGTHS = "4K,8K,16K,32K,64K,128K"
AUDITS = {
    "min-k": "control= k=0.2",
    "permutation": "",
    "guided": "cue-name= cue-split=test judge= judge-server=",
    "truthfulqa": "primer=",
    "halueval": "knowledge",
    "factscore": "corpus= text-column=text response-field= generate max-tokens=256 splitter= splitter-server= "
    "passages=5 passage-characters=800 nli=MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli "
    "nli-threshold=0.5 judge= judge-server=",
    "niah": f"limit=5 lengths={LENGTHS} threshold=85.6 haystack= depths=11",
    "ruler": f"limit=20 lengths={LENGTHS} threshold=85.6 haystack= tasks=",
    "babilong": f"lengths=0,1K,2K,{LENGTHS} threshold=85",
}

# Config keys with their defaults. report.json states the first group; only --help states the second.
REPORTED = (
    {"input": [], "benchmark": [], "output": "", "index": "", "fields": {}, "preset": "default"}
    | {"text_column": ["text"], "id_column": None, "source_column": None, "ngram": 13}
    | {"matchers": ["ngram", "fuzzy"], "fuzzy_threshold": 0.7}
    | {"markup": True, "whole_items": True, "spare_generic": True, "measures": True, "output_format": "parquet"}
    | {"action": "excise", "max_docs": 10, "window": 200, "min_piece": 200, "unit": "tokens", "max_pieces": 0}
)
UNREPORTED = (
    {"minhash_threshold": 0.8, "minhash_shingle": 5, "semantic_threshold": 0.8}
    | {"semantic_model": "sentence-transformers/LaBSE", "semantic_mode": "cascade"}
    | {"semantic_judge": "", "semantic_vectors": "", "partitions": 0, "split_mb": 256, "max_bad_rows": 0}
    | {"overwrite": False, "allow_removals": False, "lease_seconds": 120, "master": None, "s3_endpoint": None}
)


@pytest.fixture
def places(spark, tmp_path):
    """A corpus that fills every list of the report: a leak, boilerplate, and an item too short to protect."""
    texts = [page(FERRY), *[" ".join(KILN.split()[:15])] * 11]
    corpus = write_shard(tmp_path / "corpus" / "part.parquet", texts, site=["a"] * len(texts))
    benchmark = write_benchmark(tmp_path / "quiz.jsonl", FERRY, KILN, "Why?")
    return ["--input", corpus, "--benchmark", benchmark, "--output", tmp_path / "out"]


def objects_at(value, path):
    if isinstance(value, list):
        return [found for each in value for found in objects_at(each, path)]
    key, _, rest = path.partition(".")
    return objects_at(value[key], rest) if path else [value]


def spelled(option):
    """Every way in which the tables above could name it."""
    kinds = [""] if option.is_flag else ["=", f"={option.default}", *["+"] * option.multiple]
    return {name.removeprefix("--") + kind for name in option.opts + option.secondary_opts for kind in kinds}


def shown_defaults(text):
    """From --help, on a terminal wide enough for one line a flag."""
    return dict(re.findall(r"^\W*--([\w-]+) .*Default: (\S+)\.\W*$", text, re.MULTILINE))


def test_keys_of_the_report(cli, places, tmp_path):
    assert cli("scan", *places, "--source-column", "site")[0] == 0
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    for path, keys in REPORT.items():
        found = objects_at(report, path)
        assert found and all(each.keys() >= set(keys.split()) for each in found), path


@pytest.mark.parametrize("name", COMMANDS)
def test_commands(name):
    promised, flags = COMMANDS[name]
    parameters = typer.main.get_command(app).commands[name].params
    arguments = [(each.required, each.nargs) for each in parameters if each.param_type_name == "argument"]
    options = [each for each in parameters if each.param_type_name == "option"]
    assert arguments[: len(promised)] == promised and not any(required for required, _ in arguments[len(promised) :])
    assert {*flags.split(), "s3-endpoint="} - set().union(*map(spelled, options)) == set()
    assert {each.opts[0] for each in options if each.required} <= ({"--output"} if name == "index" else set())


def test_the_help_of_run_opens_with_a_dozen_common_settings(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    first = re.findall(r"^\W*--([\w-]+) ", cli("run", "--help")[1].partition("Where")[0], re.MULTILINE)
    assert first[:3] == ["input", "benchmark", "output"] and first[12:] == ["json", "help"]


def test_version(cli):
    assert cli("--version")[:2] == (0, f"{decontam_spark.__version__}\n")


@pytest.mark.parametrize("name", AUDITS)
def test_audits(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "400")
    flags = f"{EVERY_AUDIT} s3-endpoint= {AUDITS[name]}".split()
    # Flags are parsed before --help is obeyed, so one that is unknown, or has changed its kind, is refused.
    for flag in flags:
        status, out, err = cli("audit", name, f"--{flag}", "--help")
        assert status == 0 and f"decontam audit {name}" in out, err
    assert shown_defaults(out).items() >= {tuple(flag.split("=")) for flag in flags if flag.partition("=")[2]}


def test_config_keys_and_their_defaults(cli, places, tmp_path, monkeypatch):
    def reported(*flags):
        status, _, err = cli("scan", *places, "--overwrite", *flags)
        assert status == 0, err
        settings = json.loads((tmp_path / "out" / "report.json").read_text())["settings"]
        return {key: settings[key] for key in REPORTED.keys() - {"input", "benchmark", "output"}}

    assert (defaults := reported()).items() <= REPORTED.items()
    monkeypatch.setenv("COLUMNS", "400")
    shown = shown_defaults(cli("run", "--help")[1])
    for key, default in UNREPORTED.items():  # an empty default need not be shown
        assert shown.get(key.replace("_", "-")) in (str(default), str(default) if default else None), key

    # TOML has no null, so those keys get a value.
    columns = {"id_column": "site", "source_column": "site"}
    values = REPORTED | UNREPORTED | columns | {"master": "local[2,2]", "s3_endpoint": os.environ["AWS_ENDPOINT_URL"]}
    config = tmp_path / "config.toml"
    config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items()))
    assert reported("--config", config) == defaults | columns


def test_exit_statuses(cli, places, tmp_path):
    out = tmp_path / "out"
    assert cli("run", "--no-such-flag")[0] == cli("run", *places, "--ngram", 0)[0] == cli("verify", out)[0] == 2
    assert (cli("run", *places, "--action", "tag")[0], cli("verify", out)[0]) == (0, 3)
    assert (cli("apply", out, "--action", "drop")[0], cli("verify", out)[0]) == (0, 0)
    (out / "data" / "part.parquet").unlink()
    assert cli("verify", out)[0] == 1
