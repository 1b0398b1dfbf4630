"""Every setting, once: its type, default and help. Flags and config keys are both made from this."""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from decontam_spark.errors import InputError, one_line
from decontam_spark.settings.specs import (
    CUT_BY_DEFAULT,
    KINDS,
    LOWEST_THRESHOLD,
    NEUTRAL_THRESHOLDS,
    USUAL_MEASURES,
    Action,
    Columns,
    Kind,
    MatcherName,
    S3Access,
)

# What a change to a setting makes stale. "place" and "execution" settings never change a row's fate.
Stage = Literal["place", "index", "scan", "decide", "execution"]
Location = str | os.PathLike[str]

_PLAIN = {"markup": False, "whole_items": False, "spare_generic": False, "measures": False}
_PLAIN |= {"notation": False, "judge": False, "drop_code": False, "widen_cuts": False, "cut_solutions": False}
PRESETS: dict[str, dict[str, Any]] = {
    "default": dict.fromkeys(_PLAIN, True),
    "classic": _PLAIN,
    "gpt3": {**_PLAIN, "unit": "characters", "max_pieces": 10},
}


def _path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _one_or_many(value: Any) -> Any:
    value = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(map(_path, value)) if isinstance(value, list | tuple) else value


def _names(value: Any) -> Any:
    """Repeated, with commas between, or both."""
    names = _one_or_many(value)
    return tuple(name.strip() for each in names for name in str(each).split(",")) if isinstance(names, tuple) else names


def _buckets(value: Any) -> Any:
    """An address in a bucket stands for its name."""
    names = _names(value)
    return tuple(name.split("://")[-1].split("/")[0] for name in names) if isinstance(names, tuple) else names


def _matcher_names(value: Any) -> Any:
    names = _names(value)
    return tuple(sorted(set(names), key=lambda name: (name != "ngram", name))) if isinstance(names, tuple) else names


def _kinds(value: Any) -> Any:
    names = _names(value)
    if not isinstance(names, tuple) or not {name.lower() for name in names} <= {*KINDS, "all"}:
        raise ValueError(f"It should be all, or some of: {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if {kind, "all"} & set(map(str.lower, names)))


def _field_mapping(value: Any) -> Any:
    """By benchmark, with "*" for all of them."""
    if isinstance(value, Mapping):
        return dict(value) if all(isinstance(each, Mapping) for each in value.values()) else {"*": dict(value)}
    mapping: dict[str, dict[str, list[str]]] = {}
    for text in _one_or_many(value):
        target, _, names = str(text).partition("=")
        if not names:
            raise ValueError("It should look like question=FIELD or NAME.question=FIELD")
        benchmark, _, part = target.rpartition(".")
        mapping.setdefault(benchmark or "*", {}).setdefault(part, []).extend(names.split(","))
    return mapping


Many = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Buckets = Annotated[tuple[str, ...], BeforeValidator(_buckets)]
S3_SETTINGS = ("s3_endpoint", "s3_unsigned", "s3_requester_pays", "s3_encryption")
FieldMapping = Annotated[dict[str, dict[str, Many]], BeforeValidator(_field_mapping)]
Kinds = Annotated[tuple[Kind, ...], BeforeValidator(_kinds)]
Place = Annotated[str, BeforeValidator(_path)]


def _setting(default: Any, stage: Stage, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"stage": stage}, **bounds)


class InputSettings(BaseModel):
    """What a config file sets for one input. None leaves the run's own setting, and an empty column clears it."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    text_column: Annotated[Names, Field(min_length=1)] | None = None
    id_column: str | None = None
    source_column: str | None = None
    action: Action | None = None
    cut: Kinds | None = None

    @property
    def values(self) -> dict[str, Any]:
        return {name: value or None for name, value in self if value is not None}


def _sections(value: Any) -> Any:
    if not isinstance(value, Mapping) or not all(isinstance(each, Mapping) for each in value.values()):
        raise ValueError("It should have a section [inputs.NAME] for each input. The corpus is given by `input`")
    return {name: {key.replace("-", "_"): own for key, own in each.items()} for name, each in value.items()}


class Settings(BaseModel):
    """The settings as they were asked for, with the preset applied. `load_settings` makes them for `resolve`."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)

    input: Many = _setting((), "place", "Corpus: a file, folder or glob, local or a URI; or hf://. Repeat for more.")
    benchmark: Many = _setting(
        (), "place", "A name from `decontam benchmarks`, a file, a folder of them, NAME=PATH or hf://. Repeat for more."
    )
    output: Place = _setting("", "place", "Folder or URI for the cleaned data, the evidence and the report.")
    index: Place = _setting("", "place", "An index from `decontam index`, instead of benchmarks.")
    fields: FieldMapping = _setting(
        {}, "place", "A benchmark's own field names, such as question=stem or quiz.choices=a,b,c. Repeat for more."
    )
    inputs: Annotated[dict[str, InputSettings], BeforeValidator(_sections)] = _setting(
        {}, "place", "For one input, by its name: text_column, id_column, source_column, action and cut."
    )
    preset: str = _setting("default", "execution", "Starting values for the rest: default, classic or gpt3.")

    text_column: Names = _setting(
        ("text",),
        "scan",
        "The column to clean, or a path such as meta.body. With several (a,b), all (*) or turns, rows are dropped.",
        min_length=1,
    )
    id_column: str | None = _setting(None, "scan", "Column that identifies a row. Pieces get ids made from it.")
    source_column: str | None = _setting(
        None, "scan", "Column to count leaks by, and to block by. A URL counts as its host. In code, the repository."
    )
    block_source: Many = _setting(
        (),
        "scan",
        "Drop documents from a host, host/path, owner/repository or glob; or a file of them. Repeat for more.",
    )

    matchers: Annotated[tuple[MatcherName, ...], BeforeValidator(_matcher_names)] = _setting(
        ("ngram", "fuzzy"), "index", f"Comma-separated: {', '.join(get_args(MatcherName))}.", min_length=1
    )
    ngram: int = _setting(13, "index", "Tokens in an n-gram. A token is a word, not a model's token.", ge=2, le=100)
    minhash_shingle: int = _setting(5, "index", "Tokens in a shingle.", ge=1, le=100)
    markup: bool = _setting(True, "index", "Read through HTML tags, entities and backslash escapes.")
    notation: bool = _setting(True, "index", "Read LaTeX, numbers, accents and broken words alike, however typed.")
    judge: bool = _setting(True, "index", "Give each match a kind, so that shared wording can be spared.")
    canary: Many = _setting((), "index", "Text that marks a whole document as a benchmark's. Repeat for more.")
    whole_items: bool = _setting(
        True, "index", "Remove whole items even when they are short, or on more than max-docs pages."
    )
    spare_generic: bool = _setting(
        True, "index", "Never cut for runs of numbers, or for a template that many items share."
    )
    measures: bool = _setting(True, "index", "Also measure each item as GPT-3, PaLM and Llama 3 did, for rescore.")
    semantic_model: Place = _setting("sentence-transformers/LaBSE", "index", "A sentence-transformers model or folder.")
    semantic_mode: Literal["cascade", "exhaustive"] = _setting(
        "cascade", "index", "Embed only what looks like a question (cascade), or every window (exhaustive)."
    )
    semantic_judge: Place = _setting("", "index", "A cross-encoder that must agree with each semantic match.")

    action: Action = _setting(
        "excise", "decide", "excise: cut around a leak. drop: leave out its document. tag: mark it."
    )
    cut: Kinds = _setting(
        CUT_BY_DEFAULT, "decide", f"Comma-separated kinds to cut: {', '.join(KINDS)}; or all.", min_length=1
    )
    max_docs: int = _setting(10, "decide", "An n-gram in more documents than this is boilerplate.", ge=1)
    window: int = _setting(200, "decide", "How much to cut on either side of a leak.", ge=0)
    min_piece: int = _setting(200, "decide", "Discard pieces of a cut document shorter than this.", ge=0)
    unit: Literal["tokens", "characters"] = _setting(
        "tokens", "decide", "Unit of window and min-piece: tokens or characters."
    )
    max_pieces: int = _setting(0, "decide", "Drop a document cut into more pieces. 0: no limit.", ge=0)
    drop_code: bool = _setting(
        True, "decide", "Never cut a source file, JSON, a notebook, or a leak of a solution or tests. Drop it whole."
    )
    widen_cuts: bool = _setting(True, "decide", "Widen a cut to the end of a sentence or a line, where one is near.")
    cut_solutions: bool = _setting(
        True, "decide", "Cut the solution that follows a leaked problem. Drop a row that holds nothing else."
    )
    null_in_pieces: Names = _setting(
        (USUAL_MEASURES,),
        "decide",
        "Comma-separated columns to make null in a piece; or none. usual: token_count, sizes, spans and the like.",
    )
    output_format: Literal["auto", "parquet", "jsonl", "jsonl.gz", "jsonl.zst", "same"] = _setting(
        "auto",
        "decide",
        "parquet, jsonl, jsonl.gz, jsonl.zst, or same as the input. "
        "auto: same for CSV, Arrow and JSON arrays, else parquet.",
    )
    fuzzy_threshold: float = _setting(
        NEUTRAL_THRESHOLDS["fuzzy"],
        "decide",
        "At 0.7 the judge decides. Above it, a fuzzy match needs that score too. Below it, near misses are cut too.",
        ge=0,
        le=1,
    )
    minhash_threshold: float = _setting(
        0.8, "decide", "Jaccard similarity at which a row is a near-duplicate.", ge=LOWEST_THRESHOLD, le=1
    )
    semantic_threshold: float = _setting(
        NEUTRAL_THRESHOLDS["semantic"],
        "decide",
        "At 0.8 the judge decides. Above it, a match needs that score too. Below it, near misses are cut too.",
        ge=0,
        le=1,
    )
    decisions: Place = _setting(
        "", "execution", "A CSV or JSON Lines file of matches to keep or cut. It stays in force until another is given."
    )
    semantic_vectors: Place = _setting(
        "", "execution", "Folder or URI in which exhaustive mode keeps the corpus's vectors."
    )
    master: str | None = _setting(
        None,
        "execution",
        "Spark master, or sc://HOST for Connect. Default: spark-submit's, local[*], or none for a small job.",
    )
    partitions: int = _setting(0, "execution", "Spark tasks for each pass. 0: from sizes and cores.", ge=0)
    split_mb: float = _setting(256, "execution", "Split larger files of Parquet or plain JSON Lines into parts.", gt=0)
    max_bad_rows: int = _setting(0, "execution", "Set aside up to this many unreadable rows instead of stopping.", ge=0)
    max_loss: float = _setting(
        1,
        "execution",
        "Exit 4, and publish no data, if more than this share of any input's rows is cut, dropped or set aside.",
        ge=0,
        le=1,
    )
    overwrite: bool = _setting(False, "execution", "Replace this tool's earlier output, starting afresh.")
    allow_removals: bool = _setting(
        False, "execution", "Go on even if much of the input, or of a benchmark, went since the last run."
    )
    keep_gone: bool = _setting(
        False,
        "execution",
        "Keep the clean copies of shards that have left the input. They are not scanned for later benchmarks.",
    )
    lease_seconds: float = _setting(120, "execution", "How long a silent run keeps its lock against other hosts.", ge=1)
    s3_endpoint: str | None = _setting(None, "execution", "S3 server. Default: AWS_ENDPOINT_URL, or AWS.")
    s3_unsigned: Buckets = _setting((), "execution", "A public bucket, to read without credentials. Repeat for more.")
    s3_requester_pays: Buckets = _setting((), "execution", "A bucket whose requests you agree to pay for.")
    s3_encryption: str | None = _setting(
        None, "execution", "Encryption to name on writes: AES256, aws:kms, or a KMS key's ARN. Default: the bucket's."
    )

    @property
    def s3(self) -> S3Access:
        return self.s3_endpoint, self.s3_unsigned, self.s3_requester_pays, self.s3_encryption

    @property
    def columns(self) -> Columns:
        measures = tuple(name for name in self.null_in_pieces if name != "none")
        return Columns(self.text_column, self.id_column, self.source_column, measures)

    @property
    def idle(self) -> set[str]:
        """The settings of the matchers that are not in use. Each begins with its matcher's name."""
        unused = tuple(f"{name}_" for name in get_args(MatcherName) if name not in self.matchers)
        return {name for name in type(self).model_fields if name.startswith(unused)}

    @property
    def given(self) -> dict[str, Any]:
        """Those that were asked for, directly or through a preset."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def of_input(self, name: str, text_columns: Mapping[str, tuple[str, ...]] | None = None) -> Self:
        """Give the settings that hold for one input. `text_columns` has those that the inputs turned out to need."""
        own = self.inputs.get(name, InputSettings()).values
        if text_columns and name in text_columns:
            own["text_column"] = text_columns[name]
        return self.model_copy(update=own)

    def of_stages(self, *stages: Stage) -> dict[str, Any]:
        """Without the idle ones, so that a later release can change their defaults and make no output stale."""
        return self.model_dump(mode="json", include=set(setting_names(*stages)) - self.idle)


FLAGGED = [name for name in Settings.model_fields if name != "inputs"]  # which only a file or a call can give


def setting_names(*stages: Stage) -> list[str]:
    wanted = [{"stage": stage} for stage in stages]
    return [name for name, field in Settings.model_fields.items() if field.json_schema_extra in wanted]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _read_config(path: Location) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {one_line(error)}. Correct it.") from None


def explain_invalid(error: ValidationError, settings: type[BaseModel] = Settings) -> str:
    problem = error.errors()[0]
    name = str(problem["loc"][0])
    section = f"[{'.'.join(map(str, problem['loc'][:2]))}]" if name == "inputs" else name
    if problem["type"] == "extra_forbidden":
        if len(problem["loc"]) > 1:
            return f"Unknown key {problem['loc'][-1]!r} in {section}. See docs/configuration.md."
        close = difflib.get_close_matches(name, settings.model_fields, 1)
        remedy = f"Did you mean {close[0]!r}?" if close else "--help lists the settings."
        return f"Unknown setting {name!r}. {remedy}"
    rule = problem["msg"].replace("Input should", "It should").removeprefix("Value error, ")
    subject = " ".join([section, *map(str, problem["loc"][2:3])]) if name == "inputs" else flag(name)
    return f"{subject} cannot be {problem['input']!r}. {rule}."


def require_usable(given: Iterable[str], usable: Collection[str], user: str) -> None:
    for name in given:
        if name in Settings.model_fields and name not in usable:
            raise InputError(f"{user} has no use for the setting {name!r}. Leave it out.")


def stored_settings(values: Mapping[str, Any], where: str) -> Settings:
    if unknown := values.keys() - Settings.model_fields.keys():
        raise InputError(f"{where} has the setting {min(unknown)!r} of a newer decontam-spark. Upgrade this one.")
    return load_settings(**values)


def load_settings(config: Location | None = None, /, **given: Any) -> Settings:
    """Combine the preset, a TOML file and keyword settings; each overrides the one before."""
    layers: list[Mapping[str, Any]] = [_read_config(config) if config else {}, given]
    values = {name.replace("-", "_"): value for layer in layers for name, value in layer.items() if value is not None}
    preset = values.get("preset", "default")
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose one of: {', '.join(PRESETS)}.")
    try:
        settings = Settings(**(PRESETS[preset] if "preset" in values else {}) | values)
    except ValidationError as error:
        raise InputError(explain_invalid(error)) from None
    if "semantic" in settings.matchers and "ngram" not in settings.matchers:
        raise InputError("The semantic matcher leaves exact copies to ngram. Use --matchers ngram,semantic.")
    return settings
