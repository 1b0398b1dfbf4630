"""The `fuzzy` and `minhash` matchers."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decontam_spark.detect.fuzzy.pairs import HASH_SHIFT, Pairs
from decontam_spark.detect.fuzzy.stretches import find_stretches
from decontam_spark.settings.specs import Columns
from decontam_spark.text.stems import NUMBER_WORDS, stems_of
from decontam_spark.text.tokens import Folding, as_texts, tokenise
from tests.samples import FERRY, KILN, ORCHARD, SPEECH, SPEECH_ITEM, TIDES, evidence, page, texts_of, write_corpus

FUZZY = {"matchers": "ngram,fuzzy"}
RENUMBERED = FERRY.replace("48", "52").replace("7", "9").replace("far", "other")
REWORDED = "Before noon, how many bikes get to the far shore, if a ferry makes 7 trips with 48 bikes on board?"


def edited(text, every=7, edit=lambda word: "zzz"):
    return " ".join(edit(word) if place % every == 3 else word for place, word in enumerate(text.split()))


@pytest.mark.parametrize(
    "text", [edited(FERRY), edited(FERRY, edit=lambda _: ""), edited(FERRY, edit="{} um".format), RENUMBERED]
)
def test_an_edited_copy_inside_a_long_page(leaks, text):
    assert leaks([FERRY, KILN], page(text)) == [[text.rstrip("?")]]
    assert leaks([FERRY, KILN], page(text), preset="classic") == [[]]


def test_the_filter_of_pairs_changes_no_stretch_whether_it_has_two_bits_for_each_or_one(cleaner):
    index = cleaner(FERRY, KILN, ORCHARD, **FUZZY)._cleaner(Columns()).index
    pairs = index.group("fuzzy.pairs", Pairs)
    texts = [page(edited(text, 4), before) for text in (FERRY, KILN, ORCHARD) for before in range(990, 1030)]
    tokens, bits = tokenise(as_texts(texts), index.folding), np.zeros(8 * len(pairs.filter), bool)
    bits[pairs.pair >> HASH_SHIFT >> pairs.shifts[0]] = True

    def stretches(passing, shifts):
        passing.flags.writeable = False
        return find_stretches(tokens, pairs._replace(filter=passing, shifts=shifts)).tolist()

    unfiltered = stretches(np.full_like(pairs.filter, 255), pairs.shifts)
    assert len(unfiltered) == len(texts)
    assert stretches(pairs.filter, pairs.shifts) == unfiltered
    assert stretches(np.packbits(bits, bitorder="little"), pairs.shifts[[0, 1, 0]]) == unfiltered


def test_the_score_is_the_share_of_words_found_and_the_threshold_applies(run, tmp_path):
    write_corpus(tmp_path / "corpus", [edited(FERRY)])
    run(**FUZZY)
    (match,) = evidence(tmp_path / "out", "matches")
    assert (match["matcher"], match["score"], texts_of(tmp_path / "out")) == ("fuzzy", 21 / 24, [])
    run(**FUZZY, fuzzy_threshold=0.9, overwrite=True)
    assert evidence(tmp_path / "out", "matches")[0]["decision"] == "below_threshold"
    assert texts_of(tmp_path / "out") == [edited(FERRY)]


@pytest.mark.xfail(reason="The judge takes one replaced word in a short question for a slip.", strict=True)
def test_a_short_question_with_one_word_changed_needs_its_options(leaks):
    item = TIDES | {"question": "Which body chiefly causes the daily rise and fall of ocean tides on Earth?"}
    asked = item["question"].replace("tides", "temperatures")
    options = "1) Solar wind 2) Distant comets 3) The Moon 4) Jupiter's gravity"
    assert [bool(each) for each in leaks(item, page(asked), page(f"{asked} {options}"), **FUZZY)] == [False, True]


def test_an_edited_question_is_cut_on_any_number_of_pages_and_an_edited_passage_on_none(leaks):
    texts = [page(text, 20, 20) for text in (edited(SPEECH), edited(KILN)) for _ in range(15)]
    assert [bool(each) for each in leaks([SPEECH_ITEM, KILN], *texts, **FUZZY)] == [False] * 15 + [True] * 15


def test_an_edited_copy_never_spans_two_documents(leaks):
    words = edited(FERRY).split()
    assert leaks(FERRY, " ".join(words[:12]), " ".join(words[12:]), **FUZZY) == [[], []]


LOCK = {
    "question": "Why does a canal lock need its paddles opened before the gates can swing?",
    "choices": [
        "To equalise the water level",
        "To flush out silt",
        "To warn approaching barges",
        "To drain the towpath",
    ],
    "answer": "To equalise the water level",
}
CALM = {
    "question": 'def widest_dry_furrow(depths, flood):\n    """The longest run of furrows deeper than the flood."""\n',
    "answer": "    best = run = 0\n    for depth in depths:\n        run = run + 1 if depth > flood else 0\n"
    "        best = max(best, run)\n    return best\n",
}
SEARCH = """def binary_search(items, target):
    low, high = 0, len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle] < target else (low, middle - 1)
    return low
"""
SHARES = "Oswin splits 84 walnuts among his 3 nieces, and each niece then eats 5. How many walnuts does each have left?"


@pytest.mark.parametrize(
    ("item", "text"),
    [
        (FERRY, "Each morning a ferry makes 7 crossings of the estuary, carrying 48 bicycles every time. By noon, "
         "how many bicycles has it taken to the far shore?"),
        (FERRY, " ".join(reversed(FERRY.replace(". ", ".|").split("|")))),
        (SHARES, SHARES.replace("Oswin", "Marguerite").replace("his", "her").replace("eats", "cracks")),
        (SHARES, SHARES.replace("84", "eighty four").replace("3", "three").replace("5", "five")),
        ("Wendell has 37 lambs. His shepherd shears 14 of them and dips 9 more lambs than he shears. "
         "What percentage of Wendell's lambs does the shepherd handle?",
         "Priya has 37 vases. Her helper glazes 14 of them and paints 9 more vases than he glazes. "
         "What percentage of Priya's vases does the helper finish?"),
        (KILN, f"User: {KILN[:58]}\nAssistant: Your message was cut off. Please go on.\nUser: {KILN[58:]}"),
        (LOCK, "Before the gates of a canal lock will move, the paddles have to be open. What is the reason?\n"
         "A. It flushes the silt\nB. It equalises water levels\nC. It drains the towpath\nD. It warns barges"),
        ("Positive integers $a$ and $b$ satisfy $a^2 + b^2 = 841$ and $a - b = 1$. Find the product of $a$ and $b$.",
         "Positive integers $u$ and $v$ satisfy $u^2 + v^2 = 841$ and $u - v = 1$. Find the product of $u$ and $v$."),
        (CALM, "def widest_dry_furrow(xs, w):\n    a = b = 0\n    for x in xs:  # scan\n"
         "        b = b + 1 if x > w else 0\n        a = max(a, b)\n    return a"),
    ],
)  # fmt: skip
def test_a_rewording_is_found_and_covered_alone_and_inside_a_page(cleaner, item, text):
    inside = page(f"\n{text}\n").replace("\n ", "\n")
    for whole, found in zip([text, inside], cleaner(item, ORCHARD, **FUZZY).clean([text, inside]), strict=True):
        (leak,) = found.leaks
        assert leak["kind"] in ("copy", "rewrite")
        assert 0.85 * len(text) < leak["end"] - leak["start"] < 1.1 * len(text), whole[leak["start"] : leak["end"]]


@pytest.mark.parametrize(
    ("item", "text"),
    [
        (LOCK, "Which engineer built the first canal lock with mitred gates and paddles?\n"
         "A. Leonardo da Vinci\nB. Thomas Telford\nC. James Brindley\nD. Pierre-Paul Riquet"),
        (LOCK, "On a canal, the keeper opens the paddles of the lock and waits, and the gates then swing easily."),
        (FERRY, "A ferry crosses the estuary 12 times a day, and bicycles travel free. What is the fare at noon?"),
        pytest.param("Write a function to sort a list of the names of all files into a table by the date of each.",
         "With this helper it is easy to sort a list of the names of all files into a table by the date of each.",
         marks=pytest.mark.xfail(reason="The judge cuts a statement that has 17 of a task's words.", strict=True)),
        ({"question": "Find a place.", "answer": SEARCH}, re.sub(r"\b([imlh])(tems|iddle|ow|igh)\b", r"\1", SEARCH)),
    ],
)  # fmt: skip
def test_the_same_subject_in_another_problem_is_left_alone(leaks, item, text):
    assert leaks(item, text, page(f"\n{text}\n"), **FUZZY) == [[], []]


def test_fuzzy_works_without_kinds_under_a_published_protocol(cleaner):
    (found,) = cleaner(FERRY, preset="classic", **FUZZY).clean([edited(FERRY)])
    assert [(leak["matcher"], leak["kind"]) for leak in found.leaks] == [("fuzzy", None)]


def stems(text):
    return stems_of(tokenise(as_texts([text]), Folding())).stem.tolist()


def test_endings_and_ways_of_writing_numbers_are_set_aside():
    assert stems("carries baked stopping boxes twelve ninety") == stems("carry baking stop box 12 90")
    assert stems("forty two")[0] == stems("42")[0] and len(set(stems("car cart card 12 21 glass gloss"))) == 8
    assert [stems(word)[0] for word in NUMBER_WORDS] == [stems(str(value))[0] for value in NUMBER_WORDS.values()]


@given(st.lists(st.text("abeiy s2渔夫é", max_size=90) | st.just("twenty one"), min_size=1, max_size=6), st.data())
def test_a_documents_stems_do_not_depend_on_the_others(texts, data):
    tokens = tokenise(as_texts(texts), Folding())
    chosen = sorted(data.draw(st.sets(st.integers(0, len(texts) - 1), min_size=1)))
    found = stems_of(tokens, tokens.starts[np.add.outer(chosen, [0, 1])]).stem
    assert [found[slice(*tokens.starts[at : at + 2])].tolist() for at in chosen] == [stems(texts[at]) for at in chosen]


def jaccard(left, right, size):
    def shingles(text):
        words = [word.strip(".,?").lower() for word in text.split()]
        return {tuple(words[at : at + size]) for at in range(len(words) - size + 1)}

    return len(shingles(left) & shingles(right)) / len(shingles(left) | shingles(right))


def test_minhash_finds_a_near_duplicate_row_and_reports_its_exact_jaccard(cleaner):
    near, farther = f"Solve this. {ORCHARD}", f"Please solve this little problem for me, step by step. {ORCHARD}"
    found = cleaner(FERRY, ORCHARD, matchers="minhash").clean([near, farther, page(ORCHARD), KILN])
    assert [len(each.leaks) for each in found] == [1, 0, 0, 0]
    assert found[0].leaks[0]["score"] == pytest.approx(jaccard(near, ORCHARD, 5), abs=1e-4)
    assert cleaner(ORCHARD, matchers="minhash", minhash_threshold=0.6).clean([farther])[0].leaks


@pytest.mark.parametrize("more", [{}, {"judge": False}])
@pytest.mark.parametrize("item", [FERRY, KILN, ORCHARD])
def test_adding_minhash_takes_no_leak_away(cleaner, item, more):
    """A row between the lowest threshold and the one in force is a match of minhash's that is not cut."""
    words = item.split()
    rows = [" ".join([*words[:at], "other", *words[at + 1 :]]) for at in range(len(words))]
    rows += [f"{row}\nAnswer: 12" for row in rows]

    def leaks(matchers):
        found = cleaner(item, matchers=matchers, **more).clean(rows)
        return [[leak for leak in each.leaks if leak["matcher"] != "minhash"] for each in found]

    assert any(usual := leaks("ngram,fuzzy")) and leaks("ngram,fuzzy,minhash") == usual


def test_minhash_sees_a_question_with_or_without_its_answer(leaks):
    item = {"question": FERRY, "answer": "Seven crossings with 48 bicycles on each make 336 bicycles in all."}
    assert all(leaks(item, FERRY, f"{FERRY}\n{item['answer']}", matchers="minhash"))


def test_minhash_cannot_see_a_reworded_question_and_sees_less_as_shingles_grow(cleaner):
    def scores(text, size):
        (found,) = cleaner(FERRY, matchers="minhash", minhash_shingle=size, minhash_threshold=0.6).clean([text])
        return [leak["score"] for leak in found.leaks]

    one_word = FERRY.replace("morning", "early")
    found = [score for size in (1, 2, 3, 5) for score in scores(one_word, size)]
    assert found == pytest.approx([jaccard(one_word, FERRY, size) for size in (1, 2, 3, 5)], abs=1e-4)
    assert found == sorted(set(found), reverse=True) and scores(REWORDED, 5) == []
