"""The rules that define the kinds. The model's beliefs are given here, so each verdict is the rule's alone."""

import pytest

from tests.judges import believe
from tests.samples import FERRY, KILN, SPEECH, SPEECH_ITEM, evidence, page, texts_of, write_benchmark, write_corpus

DOUBT, NEARLY, BELIEF = 0.01, 0.35, 0.95
EDITED = FERRY.replace("far", "other")
SHUFFLED = "Before noon, how many bicycles reach the far shore, if a ferry carries 48 on each of 7 morning crossings?"
SHORT = {"question": "Why do herons migrate during thunderstorms?", "answer": "They do not wait for storms"}


@pytest.fixture
def verdicts(cleaner, monkeypatch):
    """The kind of each match in a text, and the opening of its reason."""

    def verdicts(item, text, related=DOUBT, same=BELIEF):
        believe(monkeypatch, related, same)
        (cleaned,) = cleaner(item).clean([text])
        return [(each["kind"], each["reason"].partition(":")[0]) for each in cleaned.leaks + cleaned.spared]

    return verdicts


def test_the_whole_question_is_a_copy_whatever_the_model_thinks(verdicts):
    assert verdicts(FERRY, page(FERRY)) == [("copy", "The whole question")]
    assert verdicts(FERRY, page(EDITED)) == [("phrase", "Shared wording, in other text")]


def test_a_plain_question_is_a_copy_inside_a_sentence_if_its_answer_is_beside_it(verdicts):
    plain = {"question": "What is it made of?", "answer": "Laminated spruce and copper rivets"}
    assert verdicts(plain, page(" ".join(plain.values()))) == [("copy", "The whole question")]


def test_a_distinctive_question_is_a_copy_inside_a_sentence_though_too_short_for_an_ngram(verdicts):
    item = SHORT | {"question": "Why do herons migrate during thunderstorms over brackish fens?"}
    assert verdicts(item, page(item["question"].lower().rstrip("?"))) == [("copy", "The whole question")]


def test_a_short_formula_inside_other_text_is_no_copy(verdicts):
    item = {"question": "(1+i)^10 =", "choices": ["1", "i", "32", "32i"], "answer": "32i"}
    assert verdicts(item, "(1+i)^10 =\nA. 1\nB. i\nC. 32\nD. 32i") == [("copy", "The whole question")]
    assert "copy" not in dict(verdicts(item, "The registers hold 1 i 10 1 i 32 32i in turn."))


def test_the_whole_question_with_other_signs_is_a_variant(verdicts):
    item = "Find the larger root of the polynomial $x^2 + 17x - 84$, and round it to the nearest hundredth."
    changed = item.replace("+", "-")
    assert verdicts(item, changed, same=DOUBT) == [("variant", "The whole question, but with other signs")]
    assert verdicts(item, changed) == verdicts(item, item, same=DOUBT) == [("copy", "The whole question")]


@pytest.mark.parametrize(
    ("question", "places"),
    [
        ("What is a weir?", ["document"]),
        ("Why do herons fly?", ["document", "line"]),
        ("Why do herons migrate in winter?", ["document", "line", "sentence"]),
    ],
)
def test_the_plainer_a_short_question_the_more_firmly_it_must_stand_apart(verdicts, question, places):
    layouts = {
        "document": "{}\nNobody knows.",
        "line": "Some talk first.\n{}\nNobody knows.",
        "sentence": "Some talk first. {} Nobody knows.",
        "inside": "She always wondered {} Nobody knows.",
        "runs on": "{} and other matters of dispute",
    }
    texts = {
        name: each.format(question.rstrip("?") if name == "runs on" else question) for name, each in layouts.items()
    }
    found = {name: verdicts(SHORT | {"question": question}, text) for name, text in texts.items()}
    alone = [("copy", "The whole question, standing by itself")]
    assert found == {name: alone if name in places else [] for name in layouts}


def test_nearly_all_of_a_long_worked_answer_is_a_copy(verdicts):
    first = "One bowl in nine cracks in the kiln, so the potter loses 135 / 9 = 15 glazed bowls to the heat."
    second = "Taking the cracked bowls from the whole firing leaves 135 - 15 = 120 bowls that survive and go to market."
    item = {"question": KILN, "answer": f"{first} {second}"}
    assert verdicts(item, item["answer"]) == [("copy", "Nearly all of its worked answer")]
    assert verdicts(item, second) == [("phrase", "Shared wording, in other text")]


def test_all_of_some_long_options_are_a_copy_with_some_of_the_question(verdicts):
    choices = [
        "To equalise the water level on both sides",
        "To flush accumulated silt from the chamber",
        "To warn approaching barges of the current",
        "To drain the flooded towpath after heavy rain",
    ]
    item = {"question": "Why does a canal lock need its paddles opened before the gates swing?", "choices": choices}
    asked = "What are the paddles of a canal lock for?"
    assert verdicts(item, "\n".join([asked, *choices])) == [("copy", "All of its options")]
    for lines in ([asked, *choices[:3]], ["What is a weir for?", *choices]):
        assert verdicts(item, "\n".join(lines)) == [("phrase", "Shared wording, in other text")]


def test_an_items_passage_is_a_source(verdicts):
    assert verdicts(SPEECH_ITEM, SPEECH) == [("source", "Its passage, without its question")]


def test_what_the_model_accepts_is_named_by_its_problem_and_its_wording(verdicts):
    backwards = " ".join(reversed(FERRY.replace(".", "").rstrip("?").split())) + "?"
    assert verdicts(FERRY, EDITED, BELIEF) == [("copy", "The same problem, retyped")]
    assert verdicts(FERRY, EDITED, BELIEF, DOUBT) == [("variant", "The item's own wording, in a changed problem")]
    assert verdicts(FERRY, backwards, BELIEF) == [("rewrite", "The same problem in other words")]


def test_words_in_any_order_are_no_match_unless_they_pose_a_problem(verdicts):
    told = "On 7 crossings each morning, the estuary ferry carries bicycles, 48 of them."
    assert verdicts(FERRY, told, BELIEF) == []
    assert len(verdicts(FERRY, f"{told} So how many is that?", BELIEF)) == 1
    assert len(verdicts(FERRY, f"{told} Count the bicycles that reach the far shore before noon.", BELIEF)) == 1


def test_an_opening_that_breaks_off_is_boilerplate_on_many_pages_and_a_whole_problem_never(leaks, monkeypatch):
    believe(monkeypatch, BELIEF)
    opening = FERRY.partition(" How")[0]
    assert all(leaks(FERRY, *[opening] * 10)) and not any(leaks(FERRY, *[opening] * 11))
    assert all(leaks(FERRY, *[EDITED] * 11))


@pytest.mark.parametrize(("related", "decisions"), [(DOUBT, []), (NEARLY, ["below_threshold"]), (BELIEF, ["leak"])])
def test_a_near_miss_is_recorded_and_left_in(run, tmp_path, monkeypatch, related, decisions):
    believe(monkeypatch, related)
    write_corpus(tmp_path / "corpus", [SHUFFLED])
    output = run().output
    assert [match["decision"] for match in evidence(output, "matches")] == decisions
    assert texts_of(output) == ([] if related == BELIEF else [SHUFFLED])


def test_a_lower_threshold_cuts_the_near_misses_that_have_its_score(leaks, cleaner, monkeypatch):
    believe(monkeypatch, NEARLY)
    loose = "If 48 bikes ride the ferry over the estuary on 7 morning trips, what number get to the far shore by noon?"
    (miss,) = cleaner(FERRY, fuzzy_threshold=0).clean([loose])[0].leaks
    assert 0 < miss["score"] < 0.69
    bars = (miss["score"], miss["score"] + 0.01, 0.7, 0.9)
    assert [bool(leaks(FERRY, loose, fuzzy_threshold=bar)[0]) for bar in bars] == [True, False, False, False]

    believe(monkeypatch, BELIEF)
    assert [bool(leaks(FERRY, loose, fuzzy_threshold=bar)[0]) for bar in bars] == [True, True, True, False]


def test_a_document_has_one_near_miss_for_each_benchmark_that_it_does_not_leak(run, tmp_path, monkeypatch):
    believe(monkeypatch, NEARLY)
    kiln = "Out of 135 fired, how many bowls survive, if the potter loses one glazed bowl in nine in her kiln?"
    many = "\n".join([SHUFFLED, kiln] * 20)
    write_corpus(tmp_path / "corpus", [many, SHUFFLED, f"{many}\n{KILN}"])
    both, one = write_benchmark(tmp_path / "both.jsonl", FERRY, KILN), write_benchmark(tmp_path / "one.jsonl", FERRY)
    matches = evidence(run(benchmark=[both, one], id_column="doc").output, "matches")
    assert sorted((match["id"], match["benchmark"], match["decision"]) for match in matches) == [
        ("0-0", "both", "below_threshold"),
        ("0-0", "one", "below_threshold"),
        ("0-1", "both", "below_threshold"),
        ("0-1", "one", "below_threshold"),
        ("0-2", "both", "leak"),
        ("0-2", "one", "below_threshold"),
    ]


def test_a_whole_item_whose_question_ends_in_a_short_formula_is_a_copy(verdicts):
    """The formula's letters stand in its options too, in the middle of a line."""
    setting = "Sketch semantic tableaux to decide whether these gatehouse circuits admit a satisfying assignment."
    setting += " If they do, pick an option that gives one."
    cases = ["P, Q, and R hold", "P and Q hold and R fails", "P and R hold and Q fails"]
    choices = ["Unsatisfiable", *(f"Satisfiable when {case}" for case in cases)]
    item = {"question": f"{setting}\nP ≡ Q\nR ∨ P\n~Q · ~R", "choices": choices, "answer": choices[0]}
    assert ("copy", "The whole question") in verdicts(item, "\n".join([item["question"], *choices]))
