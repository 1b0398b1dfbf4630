"""The memorisation audits, and what all audits share. These need the extra."""

import json
import math

import numpy as np
import pytest

from decontam_spark import DecontamError, InputError
from decontam_spark.audits import statistics
from decontam_spark.audits.backends import load_model
from decontam_spark.audits.contract import Options
from decontam_spark.audits.guided import split_text
from decontam_spark.audits.min_k import lowest_mean
from decontam_spark.audits.permutation import orders, paired_p_value
from decontam_spark.records import Item
from tests.audit_doubles import Scripted, audited, model_server
from tests.samples import FERRY, KILN, TIDES, filler, write_benchmark, write_corpus

pytestmark = pytest.mark.slow
REAL = "distilbert/distilgpt2"


def test_statistics_by_hand_and_against_scipy():
    from scipy import stats

    assert (lowest_mean(np.array([-1, -9, -2, -5, -3, -4.0]), 0.2), lowest_mean(-np.arange(15.0), 0.2)) == (-7, -13)
    assert statistics.auc([3, 5, 5], [1, 5]).value == 4 / 6
    positives, negatives = np.random.default_rng(0).normal([[1], [0]], 1, (2, 60))
    found = statistics.auc(positives, negatives)
    assert found.value == pytest.approx(np.mean(positives[:, None] > negatives))
    drawn = stats.bootstrap(
        (positives, negatives), lambda a, b: np.mean(a[:, None] > b), n_resamples=2000, random_state=0
    )
    assert (found.low, found.high) == pytest.approx(tuple(drawn.confidence_interval), abs=0.02)
    assert statistics.true_positive_rate([17.5, 18, 18.5, 30], list(range(20))) == 0.5
    assert (statistics.wilcoxon_greater([1, 2, 3, 0, 4, 5]), statistics.wilcoxon_greater([0, 0])) == (1 / 32, 1)
    pairs = [np.array([1.0, 0])] * 8 + [np.array([0, 1.0])] * 2
    assert paired_p_value(pairs, 0) == pytest.approx(stats.binomtest(8, 10, alternative="greater").pvalue, abs=0.005)


@pytest.mark.parametrize(
    ("candidate", "reference", "score"),
    [
        ("the cat sat down", "The dog sat", 4 / 7),
        ("वह घर गया", "वह कल घर आया", 4 / 7),
        ("我爱你", "我想你", 2 / 3),
        ("", "a", 0),
    ],
)
def test_rouge_l(candidate, reference, score):
    assert statistics.rouge_l(statistics.words(candidate), statistics.words(reference)) == pytest.approx(score)


def test_options_that_depend_on_their_place():
    def of(*choices, answer="x"):
        return orders(Item("b", "0", 0, "?", choices, answer))

    assert of("x", "y", "z", "All of the above") == [[0, 1, 2, 3], [1, 2, 0, 3], [2, 0, 1, 3]]
    assert of("x", "y", "none of these", answer="none of these") == "the answer must keep its place"
    assert of("x", "y", "Both A and B") == "an option names others by letter"
    assert split_text("山" * 100) == ("山" * 70, "山" * 30)


@pytest.fixture
def quiz(tmp_path):
    """Forty items, of which thirty have the answer A."""
    rows = [
        {"question": filler(30, f"q{n}x"), "choices": list("wxyz"), "answer": max(0, n - 29) % 4} for n in range(40)
    ]
    return write_benchmark(tmp_path / "quiz.jsonl", *rows), rows


def test_letter_bias_is_not_taken_for_memory(quiz, tmp_path):
    path, rows = quiz
    biased = audited("permutation", Scripted(lambda _, letter: [-(letter != " A")]), tmp_path / "a", benchmark=path)
    assert biased["drop"] > 0.7 and (biased["contaminated"], biased["letter_bias"]["A"]) == (False, 1)
    keys = {row["question"]: f" {'ABCD'[number % 4]}" for number, row in enumerate(rows)}
    write_benchmark(path, *(row | {"answer": number % 4} for number, row in enumerate(rows)))
    learnt = Scripted(lambda prompt, letter: [-(letter != keys[prompt.partition("\n")[0]])])
    report = audited("permutation", learnt, tmp_path / "b", benchmark=path)
    assert (report["drop"], report["accuracy_by_shift"], report["contaminated"]) == (1, [1, 0, 0, 0], True)


@pytest.mark.parametrize(("recalls", "cued", "exact"), [("", False, 1), ("benchmark", True, 1), ("never", False, 0)])
def test_guided_catches_recall_under_the_cue_and_under_both(tmp_path, recalls, cued, exact):
    texts = dict(split_text(filler(30, f"q{n}x")) for n in range(20))
    path = write_benchmark(tmp_path / "quiz.jsonl", *map("".join, texts.items()), "Too short.")
    model = Scripted(
        reply=lambda prompt: f"{texts[prompt.splitlines()[-1]]} and on" if recalls in prompt else "no idea"
    )
    report = audited("guided", model, tmp_path / "out", benchmark=path)
    assert (report["p_value"] < 0.001, report["exact_rate"], report["contaminated"]) == (cued, exact, bool(exact))
    assert report["skipped"] == {"too short to split": 1}


def test_min_k_gives_no_verdict_without_a_control_and_resumes(quiz, tmp_path):
    control = write_benchmark(tmp_path / "new.jsonl", *(filler(30, f"c{n}x") for n in range(20)), filler(99))
    model = Scripted(lambda _, text: [-1, -5 if text.startswith("c") else -2], context_length=60)
    assert audited("min-k", model, tmp_path / "bare", benchmark=quiz[0])["contaminated"] is None
    options = {"benchmark": quiz[0], "control": control}
    audited("min-k", model, tmp_path / "out", limit=10, **options)
    model.calls = 0
    report = audited("min-k", model, tmp_path / "out", **options)
    assert (model.calls, report["auc"], report["tpr_at_5_fpr"], report["contaminated"]) == (41, 1, 1, True)
    assert report["skipped"] == {"too long for the model": 1}
    assert len((tmp_path / "out/records.jsonl").read_text().splitlines()) == 61
    with pytest.raises(InputError, match="another --k"):
        audited("min-k", model, tmp_path / "out", k=1, **options)
    assert audited("min-k", model, tmp_path / "out", k=1, overwrite=True, **options)["min_k"] == -1.5
    with pytest.raises(InputError, match="did not write"):
        audited("min-k", model, tmp_path, **options)


def test_results_are_split_by_what_a_run_found(run, benchmark, tmp_path):
    write_corpus(tmp_path / "corpus", [FERRY])
    model = Scripted(lambda _, text: [-1, -2 if text == FERRY else -6])
    sides = audited("min-k", model, tmp_path / "audit", benchmark=f"other={benchmark}", run=run().output)["by_corpus"]
    assert [(side["scored"], side["min_k"]) for side in sides.values()] == [(1, -2), (1, -6)]


def test_the_split_tells_passages_apart_and_leaves_out_what_could_not_be_found(run, tmp_path):
    asked = "Which of the following is true?"
    items = [{"question": asked, "passage": passage} for passage in (FERRY, KILN)]
    quiz = write_benchmark(tmp_path / "quiz.jsonl", *items, {"question": "Is it so?", "passage": ""})
    write_corpus(tmp_path / "corpus", [f"{FERRY}\n{asked}"])
    model = Scripted(lambda _, text: [-1, -2])
    audited("min-k", model, tmp_path / "audit", benchmark=quiz, run=run(benchmark=quiz).output)
    records = map(json.loads, (tmp_path / "audit/records.jsonl").read_text().splitlines())
    assert [each["in_corpus"] for each in records] == [True, False, None]


def test_a_server(cli, benchmark, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with model_server() as server:
        model = load_model(Options(model="tiny", server=server.url))
        server.failures = [503, 429]
        short, whole, long = model.score([("a b", " ccc dd"), ("", "a bb"), (filler(60), " x")])
        assert (short.logprobs.tolist(), whole.logprobs.tolist(), long) == ([-4, -3], [-1, -3], None)
        assert (model.generate(["a"], 3)[0].text, model.count("a b c"), model.context_length) == (" more", 3, 50)
        command = ["audit", "guided", "--model", "tiny", "--server", server.url, "--benchmark", benchmark]
        assert cli(*command, "--output", tmp_path / "out", "--judge", "tiny", "--judge-server", server.url)[0] == 0
        assert json.loads((tmp_path / "out/report.json").read_text())["near_exact_rate"] == 1
        server.echoes = False
        with pytest.raises(InputError, match="no log-probabilities"):
            model.score([("a", " b")])
        with pytest.raises(InputError, match=r"does not serve huge.*tiny"):
            load_model(Options(model="huge", server=server.url))
        server.failures = [500] * 9
        monkeypatch.setattr("time.sleep", lambda _: None)
        with pytest.raises(DecontamError, match="repeat the command"):
            model.generate(["a"], 3)


def test_batches_and_the_shared_beginning_do_not_change_a_real_models_scores():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer, plain = (
        load_model(Options(model=REAL)),
        AutoTokenizer.from_pretrained(REAL),
        AutoModelForCausalLM.from_pretrained(REAL),
    )
    pairs = [(f"{FERRY}\n{KILN}", " Some 120 bowls do."), (f"{FERRY}\nWhy?", " So."), (FERRY, f" {filler(900)}")]
    *scores, too_long = model.score(pairs, moments=True)
    assert too_long is None
    for (context, continuation), scored in zip(pairs, scores, strict=False):
        tokens, start = tokenizer(context + continuation, return_tensors="pt")["input_ids"], model.count(context)
        with torch.no_grad():
            logprobs = plain(tokens).logits[0, start - 1 : -1].double().log_softmax(-1)
        means = (logprobs.exp() * logprobs).sum(-1)
        deviations = ((logprobs.exp() * logprobs**2).sum(-1) - means**2).sqrt()
        expected = torch.stack([logprobs.gather(1, tokens[0, start:, None])[:, 0], means, deviations])
        assert np.array(scored) == pytest.approx(expected.numpy(), abs=2e-3)
    assert model.generate([FERRY, "Hello"], 4) == [model.generate([prompt], 4)[0] for prompt in (FERRY, "Hello")]


@pytest.mark.parametrize(
    ("name", "figure"), [("min-k", "min_k_plus"), ("permutation", "drop"), ("guided", "rouge_l_guided")]
)
def test_each_audit_with_a_real_model(cli, tmp_path, name, figure):
    path = write_benchmark(tmp_path / "quiz.jsonl", TIDES, TIDES | {"question": f"<script>{FERRY}"})
    status, out, _ = cli("audit", name, "--model", REAL, "--benchmark", path, "--output", f"{tmp_path}/out/")
    assert f"{tmp_path}/out/report.html" in out
    report, page = json.loads((tmp_path / "out/report.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert (status, report["scored"], bool(report["contaminated"])) == (0, 2, False)
    assert math.isfinite(report[figure]) and report["verdict"] in out and "<svg" in page and "<script" not in page
