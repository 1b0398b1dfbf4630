"""Run the matchers and the judge over some documents, and give what they find as the one table of matches."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from decontam_spark.detect.build import matcher
from decontam_spark.detect.candidates import Candidate, Match
from decontam_spark.detect.code.findings import Paths
from decontam_spark.detect.code.matcher import find_code
from decontam_spark.detect.exact.canaries import find_canaries
from decontam_spark.detect.index.measures import note_seen
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.pairs import Proposal
from decontam_spark.detect.judge.verdicts import judge
from decontam_spark.detect.overlaps import best_accounts, beyond, unsettled, with_texts
from decontam_spark.detect.texts.matcher import find_texts
from decontam_spark.records import Array
from decontam_spark.settings.specs import LIKELY, SIFTED
from decontam_spark.text.tokens import Texts, Tokenised, locate, tokenise, words_in

_POSITIONS = ("first_token", "end_token", "start", "end", "start_byte", "end_byte")  # from the start of the document
SIZES = ("document_tokens", "document_words", "document_characters", "document_bytes")
_UNJUDGED = "Shares wording with the item. It was not judged."
# In order of row and position. Later stages add columns: id, source and quote, then decision.
MATCHES = pa.schema(
    [
        *((name, pa.int64()) for name in ("row", *_POSITIONS, *SIZES)),
        ("item", pa.int32()),
        ("others", pa.list_(pa.int32())),
        ("matcher", pa.string()),
        ("score", pa.float64()),
        ("whole", pa.bool_()),
        ("keys", pa.list_(pa.int32())),
        ("kind", pa.string()),  # null where there is no judge, unless the item is whole
        ("confidence", pa.float64()),
        ("reason", pa.string()),
        ("role", pa.string()),
    ]
)
_NO_MATCHES = MATCHES.empty_table()


def propose(tokens: Tokenised, index: Index) -> list[tuple[str, Candidate]]:
    found: list[tuple[str, Candidate]] = []
    exact: Sequence[Candidate] = ()
    for name in index.matching.matchers:
        some = list(matcher(name).find(tokens, index, exact))
        if name == "ngram":
            exact = some
        elif name != "fuzzy":  # which leaves these out itself, before it makes so many
            some = unsettled(some, exact, index)
        found += [(name, each) for each in some]
    return found


def as_proposals(candidates: Sequence[Candidate], index: Index) -> list[Proposal]:
    items = index.entries.item[[each.entry for each in candidates]].tolist()
    return [
        Proposal(each.origin, item, (each.first, each.end), each.score, each.whole, each.meaning)
        for item, each in zip(items, candidates, strict=True)
    ]


def _unjudged(name: str, candidate: Candidate, index: Index) -> Match:
    """Take a candidate for a match as it stands."""
    item_of = index.entries.item
    item = item_of[candidate.entry]
    return Match(
        first=candidate.first,
        end=candidate.end,
        item=item,
        others=sorted({item_of[other] for other in candidate.others} - {item}),
        matcher=name,
        score=round(candidate.score, 4),
        whole=candidate.whole,
        keys=candidate.keys,
        kind="copy" if candidate.whole else None,
        confidence=None,
        reason="The whole item." if candidate.whole else _UNJUDGED,
        role="question" if candidate.whole else None,
    )


def _judged(tokens: Tokenised, found: Sequence[tuple[str, Candidate]], index: Index) -> Iterator[Match]:
    if not index.judges:  # then it only sifts the candidates of the matchers that cannot do without it
        yield from (_unjudged(name, each, index) for name, each in found if name not in SIFTED)
        found = [(name, each) for name, each in found if name in SIFTED]
    if not found or not index.item_tokens:
        return
    for number, verdict, (first, end), score in judge(tokens, as_proposals([each for _, each in found], index), index):
        name, candidate = found[number]
        whole = verdict.whole and index.matching.whole_items
        match = _unjudged(name, candidate, index)._replace(
            first=first,
            end=end,
            score=round(score, 4),
            whole=whole,
            kind=None,
            reason=verdict.reason,
            role=verdict.role,
        )
        if index.judges:
            # Rounded down, or a near miss could come to pass for a leak.
            yield match._replace(kind=verdict.kind, confidence=math.floor(round(1000 * verdict.confidence, 6)) / 1000)
        elif verdict.confidence >= LIKELY:
            yield match


def _canaries(tokens: Tokenised, index: Index) -> Iterator[Match]:
    for first, end, item in find_canaries(tokens, index):
        yield Match(first, end, item, [], "ngram", 1.0, True, (), "canary", 1.0, "The canary string.", None)


def _table(tokens: Tokenised, found: Sequence[Match], first_row: int) -> pa.Table:
    firsts, ends, *findings = map(list, zip(*sorted(found, key=lambda each: each[:3]), strict=True))
    spans = np.stack([firsts, ends], axis=1)
    documents, places = tokens.document_at(spans[:, 0]), locate(tokens, spans)
    columns = [
        first_row + documents,
        *(spans - tokens.starts[documents, None]).T,
        *places.characters.T,
        *places.bytes.T,
        np.diff(tokens.starts)[documents] - 1,
        words_in(tokens, documents),
        places.document_characters,
        np.diff(tokens.texts.offsets)[documents],
        *findings,
    ]
    return pa.table(columns, schema=MATCHES)


def _in_chunk(paths: Paths | None, first_row: int) -> Paths | None:
    return (lambda numbers: paths([first_row + number for number in numbers])) if paths else None


def find(texts: Texts, index: Index, seen: list[Array] | None = None, paths: Paths | None = None) -> pa.Table:
    """Find the matches in some documents. A match's `row` is its document's number.

    `seen` gets the n-grams that the published measures count. `paths` tells where documents are filed.
    """
    tables = [_NO_MATCHES]
    for first, some in texts.chunks():
        note_seen(tokens := tokenise(some, index.folding), index, seen)
        proposed = propose(tokens, index)
        verdicts = list(_judged(tokens, proposed, index))
        # These may yet fall short of their threshold, so none may take another match's place.
        near_duplicates = [each for each in verdicts if each.matcher == "minhash"]
        judged = [each for each in verdicts if each.matcher != "minhash"]
        if index.item_tokens:
            judged = best_accounts(judged, tokens, index)
        judged = with_texts(judged, list(find_texts(tokens, index)))
        solutions = find_code(tokens, index, [each for _, each in proposed], judged, _in_chunk(paths, first))
        if found := [*judged, *beyond(near_duplicates, judged), *solutions, *_canaries(tokens, index)]:
            tables.append(_table(tokens, found, first))
    return pa.concat_tables(tables)
