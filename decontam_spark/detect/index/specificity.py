"""How much a run of tokens says: the weight of its distinct content words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.native.compiler import kernel
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END, WEIGHTS, WORD
from decontam_spark.text.hashes import run_hash
from decontam_spark.text.slices import slices
from decontam_spark.text.tokens import Folding, Tokens, as_texts, tokenise

FILLER, SYMBOL, NUMBER, CONTENT = range(4)  # a symbol is one Latin letter or one digit
ENOUGH = 6 * WORD  # no rule asks for more, so counting stops here

# Function words, and the words that exams, LaTeX and program text are built from. In a language that is
# not listed every word counts, and only the rule on stems that several items share finds generic ones.
_FILLER = """
a about above after all also an and any are as at be been before being below between both but by can cannot
could did do does each either for from had has have he her his how i if in into is it its may might more most
must neither no none nor not of on one only or other our s she should so some such t than that the their them
then there these they this those to under was we were what when where which while who whom whose why will with
would yes you your ii iii iv
according accurate answer answers applies apply best choose correct correctly describe described describes
example except false following given incorrect least likely option options passage question questions
regarding select sentence statement statements true wrong
frac sqrt left right mathrm text begin end cdot times hline
def return range len int str else elif import list
下 列 以 哪 项 項 个 個 一 的 是 不 正 确 確 错 錯 误 誤 说 說 法 关 關 于 於 叙 述 中 选 選
"""
_SYMBOLS = " ".join("abcdefghijklmnopqrstuvwxyz0123456789")


def among(hashes: Array, listed: Array) -> Array:
    return pc.is_in(pa.array(hashes), pa.array(listed)).to_numpy(zero_copy_only=False)  # np.isin would sort them all


def token_classes(tokens: Tokens) -> Array:
    filler, symbols = (tokenise(as_texts([words]), Folding()).hashes() for words in (_FILLER, _SYMBOLS))
    listed = pa.array(np.concatenate([filler, symbols]))  # a word that is in both counts as the first
    classes = np.where((tokens.kinds >= ord("0")) & (tokens.kinds <= ord("9")), np.uint8(NUMBER), np.uint8(CONTENT))
    for some in slices(len(tokens)):
        places = pc.index_in(pa.array(tokens.hashes(some.start, some.stop)), listed).fill_null(-1).to_numpy()
        found = np.flatnonzero(places >= 0)
        classes[some][found] = np.where(places[found] < len(filler), FILLER, SYMBOL)
    classes[tokens.kinds == END] = FILLER
    return classes


@kernel
def _weigh(prefix: Array, weights: Array, starts: Array, ends: Array, enough: int, seen: Array, out: Array) -> None:
    for run in range(len(starts)):
        total = count = 0
        for at in range(starts[run], ends[run]):
            new, word = weights[at] > 0, run_hash(prefix, at, 1)
            for earlier in range(count):
                new &= seen[earlier] != word
            if new:
                seen[count] = word
                total, count = total + weights[at], count + 1
                if total >= enough:
                    break
        out[run] = total


def specificity(tokens: Tokens, classes: Array, starts: Array, ends: Array, least: int, enough: int = ENOUGH) -> Array:
    """For each run, the weight of its distinct tokens of class `least` or above, counted up to `enough`."""
    weights = WEIGHTS[tokens.kinds] * (classes >= least)
    out = np.empty(len(starts), np.int32)
    seen = np.empty(enough + 1, np.uint64)
    _weigh(tokens.prefix, weights, starts.astype(np.int64), ends.astype(np.int64), enough, seen, out)
    return out
