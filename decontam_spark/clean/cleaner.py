"""The one way from rows to cleaned rows. Files, frames, tables, strings, previews and `verify` all take it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from decontam_spark.clean.blocking import blocked_places, with_blocked
from decontam_spark.clean.count import Boilerplate
from decontam_spark.clean.decide import decide
from decontam_spark.clean.edit import pieces_of, tags_at_offsets, tags_of
from decontam_spark.clean.fates import Fate, cutting_for, cutting_in_round, estimated_fates, fates_of, uncut
from decontam_spark.clean.leaking import LeakingRows, leaking_rows
from decontam_spark.clean.match_ids import FormerIds, digests_of, with_ids
from decontam_spark.clean.overrule import Rulebook
from decontam_spark.clean.pieces import (
    Pieces,
    as_matches_of_rows,
    inherited_rules,
    late_matches,
    leaking_pieces,
    new_pieces,
    with_late,
)
from decontam_spark.clean.results import DROPPED_FOR, LABELLED, NO_MATCHES, Decided, Edited
from decontam_spark.detect.find import find
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.nearest import Nearest, nearest
from decontam_spark.records import Array
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.code import forms_in
from decontam_spark.rows.edited import Edits
from decontam_spark.rows.labels import all_sources, host_of, labels_in, sources_in
from decontam_spark.rows.paths import paths_and_sources
from decontam_spark.settings.resolve import Resolved
from decontam_spark.settings.specs import Columns, Cutting, Deciding, Rule
from decontam_spark.text.tokens import as_texts


@dataclass(frozen=True)
class Policy:
    """What a `Cleaner` needs beside its index, which reaches the tasks by another way."""

    columns: Columns
    deciding: Deciding
    asked_cutting: Cutting
    blocked: tuple[str, ...] = ()  # the patterns of --block-source, with those in its files

    @classmethod
    def of(cls, settings: Resolved, rules: tuple[Rule, ...] = (), blocked: tuple[str, ...] = ()) -> "Policy":
        return cls(settings.columns, replace(settings.deciding, rules=rules), settings.cutting, blocked)

    @property
    def cutting(self) -> Cutting:
        return cutting_for(self.asked_cutting, self.columns)


@dataclass(frozen=True)
class Cleaner:
    index: Index
    policy: Policy

    @cached_property
    def _rulebook(self) -> Rulebook:
        return Rulebook(self.policy.deciding.rules, self.policy.deciding.folder_tags)

    @cached_property
    def _former_ids(self) -> FormerIds:
        return FormerIds(self.policy.deciding.anchors)

    def _named(self, matches: pa.Table, shard: str) -> pa.Table:
        return self._former_ids.added_to(with_ids(matches, shard, self.index), shard, self.index)

    def scan(self, batch: Batch, seen: list[Array] | None = None, source: str | None = None) -> pa.Table:
        """Find and judge a batch's matches. `seen` gets the n-grams that the published measures count.

        `source` is that of the rows that have none of their own.
        """
        columns = self.policy.columns
        matches = find(batch.texts, self.index, seen, partial(paths_and_sources, batch, columns.source))
        if self.policy.blocked:
            blocked = blocked_places(all_sources(batch, columns, source), self.policy.blocked)
            matches = with_blocked(matches, batch, blocked)
        if not len(matches):
            return NO_MATCHES
        places = matches["row"].to_numpy()
        rows, owners = np.unique(places, return_inverse=True)
        sources = sources_in(batch, columns, rows.tolist(), source)
        labels = labels_in(batch, columns.id, rows.tolist()), [each and host_of(each) for each in sources]
        digests = digests_of(batch.texts, places, matches["start_byte"].to_numpy(), matches["end_byte"].to_numpy())
        added = [*(pa.array(some, pa.string()).take(owners) for some in labels), digests]
        added.append(pa.array(forms_in(batch, rows.tolist()), pa.string()).take(owners))
        return pa.table([batch.numbers[places], *matches.columns[1:], *added], schema=LABELLED)

    def decide(self, matches: pa.Table, boilerplate: Boilerplate, shard: str = "", input_name: str = "") -> Decided:
        """Give each match its id and its decision, and list the tokens of the leaks."""
        named = self._named(matches, shard)
        return decide(named, self.index, boilerplate, self.policy.deciding, self._rulebook, {}, input_name)

    def decide_in_pieces(self, matches: pa.Table, of_rows: Decided, shard: str = "") -> Decided:
        """Decide matches in pieces as those of their rows were. What a reviewer kept there stays kept."""
        named, inherited = self._named(matches, shard), inherited_rules(matches, of_rows.matches)
        return decide(
            named, self.index, of_rows.boilerplate, self.policy.deciding, self._rulebook, inherited, of_rows.input
        )

    def with_late_matches(self, decided: Decided, in_pieces: pa.Table, shard: str = "") -> Decided:
        """Add to the record of some rows' matches what only their pieces showed. The result is not for `edit`."""
        if not len(in_pieces):
            return decided
        late = late_matches(self.decide_in_pieces(in_pieces, decided, shard).matches, decided.matches)
        if not len(late):
            return decided
        matches = with_late(decided.matches, late)
        fitting = self._rulebook.overrule(matches, self.index, decided.input).fitting
        return decided._replace(matches=matches, fitting=fitting)

    def edit(self, batch: Batch, decided: Decided, shard: str = "") -> Edited:
        """Work out what becomes of a batch's leaking rows, so that no piece leaks either.

        `decided` may have other batches' rows too.
        """
        if self.policy.cutting.action == "tag":
            tags = self.describe(batch, decided.leaks)
            return Edited(tags, [], Counter(tagged=len(tags)))
        if (leaking := leaking_rows(batch, decided.leaks)) is None:
            return Edited({}, [], Counter())
        fates, in_pieces = self._cut_until_clean(batch, leaking, decided, shard)
        return pieces_of(batch, fates, shard, self.policy.columns)._replace(in_pieces=in_pieces)

    def _cut_until_clean(
        self, batch: Batch, rows: LeakingRows, decided: Decided, shard: str
    ) -> tuple[dict[int, Fate], pa.Table]:
        """Cut the rows, and then each piece that leaks, until none does. Gives the matches in pieces too."""
        fates, found = uncut(rows), [NO_MATCHES]
        leaking: LeakingRows | None = rows
        while leaking is not None:
            cutting = cutting_in_round(self.policy.cutting, len(found))
            changed = fates_of(batch, leaking, fates, self.index, self.policy.columns, cutting)
            pieces = new_pieces(batch, changed, fates)
            fates |= changed
            if pieces is None or not len(matches := self._scan_pieces(pieces, batch, decided)):
                break
            found.append(matches)
            leaking = leaking_pieces(pieces, batch, self.decide_in_pieces(matches, decided, shard).leaks)
        return fates, pa.concat_tables(found).sort_by("row") if len(found) > 1 else NO_MATCHES

    def _scan_pieces(self, pieces: Pieces, batch: Batch, decided: Decided) -> pa.Table:
        matches = find(pieces.texts, self.index)
        return as_matches_of_rows(matches, pieces, batch, decided.matches) if len(matches) else NO_MATCHES

    def estimate(self, decided: Decided) -> Counter[str]:
        """Estimate the totals of `edit` without the text: documents cut and dropped, and bytes removed."""
        totals = Counter[str]()
        if self.policy.cutting.action == "tag":
            return totals
        for fate in estimated_fates(decided.matches, decided.leaks, self.policy.cutting):
            totals.update({"dropped" if fate.is_dropped else "cut": 1, "bytes_removed": fate.bytes_removed})
            if fate.reason is not None:
                totals[DROPPED_FOR + fate.reason] += 1
        return totals

    def describe(self, batch: Batch, leaks: pa.Table) -> Edits:
        """Describe some leaks for a reader, by their rows' places in the batch."""
        leaking = leaking_rows(batch, leaks)
        return tags_of(leaking, self.index, self.policy.columns) if leaking else {}

    def describe_matches(self, batch: Batch, matches: pa.Table) -> Edits:
        """Describe some matches, late ones included, in the same way."""
        leaking = leaking_rows(batch, matches)
        return tags_at_offsets(leaking, self.index) if leaking else {}

    def matching_texts(self, strings: Sequence[str]) -> list[int]:
        """Give the places of the strings that have any match at all, be it a leak or not."""
        return find(as_texts(strings), self.index)["row"].to_pylist()

    def nearest(self, text: str) -> Nearest | None:
        """Find the item that comes closest to a text in which nothing matches."""
        return nearest(text, self.index)
