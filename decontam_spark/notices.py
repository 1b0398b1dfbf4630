"""The code and the weight of every warning. Programs rely on the codes, so one is never renamed or reused."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

# What a sound run may well say.
Routine: TypeAlias = Literal[
    "benchmark_changed",  # since the last run
    "card_kept",  # the output's README.md has been edited
    "dropped_not_cut",  # rows went whole, since cutting would not do
    "hub_cache_unwritable",
    "items_partly_protected",
    "items_unprotected",  # up to half of a benchmark's
    "rows_without_text",  # whose other fields are scanned instead
    "shards_kept",  # gone from the input, and their clean copies stay
    "shards_linked_twice",
    "table_newest_file",  # an Iceberg table is read without a catalogue
    "titles_left_out",
    "whole_rows_scanned",
]
# Leaks may remain, data may be missing, or a setting may not do what was meant.
NeedsAttention: TypeAlias = Literal[
    "answer_form_guessed",
    "audit_caveat",  # what limits an audit's scores
    "benchmark_files_not_read",
    "benchmark_removed",
    "benchmark_shrank",
    "benchmark_size_unexpected",
    "benchmark_text_not_indexed",
    "benchmark_unprotected",  # over half of its items
    "block_source_unused",
    "catalogue_name_hidden",  # by a file or a folder of that name
    "columns_not_scanned",
    "decisions_carried_over",
    "decisions_unused",
    "encoding_guessed",
    "export_caveat",
    "files_not_read",
    "files_not_recorded",  # by their folder's own list of its files
    "hub_unreachable",
    "kept_shards_leak",  # kept copies hold matches that would now be cut
    "kept_shards_not_scanned",  # for a benchmark or a blocked source that came later
    "layout_hard_to_load",
    "max_loss_passed",
    "ngram_off",
    "not_judged",
    "old_format",
    "old_rules",
    "pairs_undecided",  # by `adjudicate`, so that the judge's verdict stands
    "rescore_caveat",
    "rows_removed",  # from the input, since the last run
    "schemas_differ",
    "setting_unused",
    "shards_removed",
    "split_assumed",
    "table_hint_behind",
    "values_retyped",
]
Code: TypeAlias = Routine | NeedsAttention
Weight: TypeAlias = Literal["routine", "attention"]


@dataclass(frozen=True)
class Notice:
    """A warning, as it is kept."""

    code: str  # a later release's report may have others than today's
    weight: Weight
    message: str


def notice(message: str, code: Code) -> Notice:
    return Notice(code, "routine" if code in get_args(Routine) else "attention", message)
