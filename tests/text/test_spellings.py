"""The default preset reads a word alike however it is spelled or escaped."""

import json
import unicodedata
from urllib.parse import quote, quote_plus

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decontam_spark import Decontaminator
from decontam_spark.text.tokens import Folding, as_texts, locate, tokenise
from tests import reference

DEFAULT = Folding(markup=True, notation=True)
EARLIER = Folding(markup=True, notation=True, earlier_rules=True)
PADDINGS = ("", " ." * 50, " я" * 50)  # the tokeniser's slow path, and its fast ones
SENTENCE = "Mira's kiln holds 40 jugs (not 50%), so how many are left? Ответ 答案"
ALIKE = [
    ("اين المدرسه الاولي", "أَيْنَ الْمَدْرَسَةُ الأُولَى"),
    ("كتاب جميل", "کتـــاب جمیل"),
    ("שלום", "שָׁלוֹם"),
    ("जमीन पर पांच", "ज़मीन पर पाँच"),
    ("संबंध ठंडा अंक", "सम्बन्ध ठण्डा अङ्क"),
    ("12 34 56 78", "١٢ ۳۴ ५६ ๗๘"),
    ("25,000 1,00,000 3x", "٢٥٬٠٠٠ १,००,००० ३x"),
    ("头发干了以后去里面", "頭髮乾了以後去裡面"),
    ("비가 올 것 같은 날 3 시", "비가올것같은 날3시"),
    ("값이 없다", unicodedata.normalize("NFD", "값이없다")),
    (SENTENCE, quote(SENTENCE)),
    (SENTENCE, quote_plus(SENTENCE)),
    (SENTENCE, quote(quote(SENTENCE))),
    ("holds 40 jugs", "holds \x1b[1;36m40\x1b[0m \x1b[01;31m\x1b[Kju\x1b[m\x1b[Kgs"),
]


def hashes(text, folding=DEFAULT):
    return tokenise(as_texts([text]), folding).hashes().tolist()


@pytest.mark.parametrize(("one", "other"), ALIKE)
def test_spellings_give_the_same_tokens(one, other):
    for padding in PADDINGS:
        assert hashes(one + padding) == hashes(other + padding)


@pytest.mark.parametrize(("one", "other"), ALIKE)
def test_classic_and_earlier_indexes_tell_them_apart(one, other):
    assert hashes(one, Folding()) != hashes(other, Folding())
    assert hashes(one, EARLIER) != hashes(other, EARLIER)


@pytest.mark.parametrize("text", ["सम्बन्ध", "الأُولَى", "頭髮", "값이 없다", "a \x1b[1mjug\x1b[0m"])
def test_they_are_folded_inside_json_escapes(text):
    assert hashes(json.dumps(text)) == hashes(text)


@pytest.mark.parametrize("code", ["chr((ord(c)-97+k)%26+97)", "seconds%60", "n%10==0", "'%20s'", "5%de", "i%256"])
def test_a_remainder_is_no_escape(code):
    assert hashes(code) == hashes(code.replace("%", " % "))


def test_a_span_takes_in_the_marks_of_its_last_letter():
    text = "كَتَبَ भगवन् राज़ b%20c%20%C3%A9"
    spans = locate(tokenise(as_texts([text]), DEFAULT), np.arange(6)[:, None] + [0, 1]).characters
    assert [text[start:end] for start, end in spans] == ["كَتَبَ", "भगवन्", "राज़", "b", "c", "%C3%A9"]


def strings(pieces):
    return st.lists(st.sampled_from(pieces), max_size=90).map("".join)


LETTERS = [*"أاىةکَّـ٣७7 नमकऩ़्ँं\u095bя"]


@settings(max_examples=300)
@given(strings(LETTERS))
def test_the_tokeniser_agrees_with_its_plain_twin(text):
    assert hashes(text) == hashes(reference.respelled(text), Folding())


mixed = strings(
    [*LETTERS, *"값이髮,٬%+x", "०००", "%20", "%E4%B8%AD", "%25", "\x1b", "[1m", "plain words of ascii " * 2]
)


@settings(max_examples=400)
@given(mixed, mixed, st.booleans())
def test_the_fast_paths_agree_with_the_slow_one(text, neighbour, notation):
    folding = Folding(markup=True, notation=notation)
    alone, among = (tokenise(as_texts(some), folding) for some in ([text], [neighbour, text, neighbour + "a" * 80]))
    first, end = among.starts[1:3]
    assert among.hashes(first, end).tolist() == alone.hashes().tolist()
    if len(alone) > 1:
        every = np.arange(len(alone) - 1)[:, None] + [0, 1]
        spans = locate(among, every + first).characters
        assert spans.tolist() == locate(alone, every).characters.tolist()
        assert spans[-1].tolist() == locate(among, every[-1:] + first).characters[0].tolist()


@pytest.mark.parametrize("matchers", [["ngram"], ["ngram", "fuzzy"]], ids=["ngram alone", "with fuzzy"])
@pytest.mark.parametrize(
    ("question", "page"),
    [
        (
            "渔船在浓雾里驶进狭窄的航道时，船长应该怎样鸣笛并调整航速？",
            "漁船在濃霧裡駛進狹窄的航道時，船長應該怎樣鳴笛並調整航速？",
        ),
        (
            "안개가 짙은 좁은 수로에 들어서는 어선의 선장은 기적을 어떻게 울리고 속력을 얼마나 줄여야 하는가?",
            "안개가짙은 좁은수로에 들어서는어선의 선장은 기적을어떻게 울리고 속력을 얼마나줄여야하는가?",
        ),
    ],
)
def test_a_respelled_question_is_cut(question, page, matchers):
    cleaner = Decontaminator([{"question": question}], matchers=matchers)
    assert [each.pieces for each in cleaner.clean([page, "오늘은 날씨가 맑다."])] == [(), ("오늘은 날씨가 맑다.",)]
