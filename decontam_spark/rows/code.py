"""Which rows a cut would break: source files, JSON and notebooks, and rows with no text of their own."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from decontam_spark.rows.batch import Batch
from decontam_spark.rows.labels import first_labels
from decontam_spark.settings.specs import EXTENSION_COLUMNS, LANGUAGE_COLUMNS, PATH_COLUMNS, REPOSITORY_COLUMNS

Form = Literal["source file", "JSON", "notebook", "fields"]
FIELDS: Form = "fields"  # of a row with no text, whose other fields were scanned in its place


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PROSE = _names("md markdown mdx rst restructuredtext txt text adoc asciidoc org tex html htm xhtml wiki mediawiki")
_JSON = _names("json jsonl ndjson json5 geojson")
_NOTEBOOKS = _names("ipynb jupyter-notebook")
# Without those that also end the addresses of pages, such as php, or of sites, such as pl.
_SOURCE_EXTENSIONS = _names(
    "py pyi pyx c h cpp cxx hpp cs cu java kt kts scala groovy go rs js mjs cjs jsx ts tsx vue rb lua r jl swift dart "
    "m mm hs ml fs ex exs erl clj lisp scm rkt nim zig pas f90 asm sol lean sh bash zsh ps1 bat sql css scss yaml yml "
    "toml cmake diff patch"
)
# Full names only, since a corpus of pages has `cs` for Czech and `ml` for Malayalam.
_SOURCE_LANGUAGES = _names(
    "python c c++ cpp c# csharp c-sharp cuda java kotlin scala groovy go rust javascript typescript ruby php perl lua "
    "r julia swift dart objective-c matlab haskell ocaml f# elixir erlang clojure scheme racket pascal fortran "
    "assembly solidity lean shell bash powershell sql css yaml toml cmake makefile dockerfile diff"
)

_MOST_READ, _MOST_OF_LINE = 200_000, 300  # characters, by which a text is told to be code
_STRING_BLOCK = re.compile(r'(?s)""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)|(?<!\S)/\*.*?(?:\*/|\Z)')
_STRING_OR_COMMENT = re.compile(r""""[^"]*"|(?<![^\W_rbfu])'[^']*'|(?<!\S)(?:#(?!include|define)|//|--\s).*""")
_DECLARATION = re.compile(
    r"(?:async |export |pub )?(?:def|func|fn|function) [\w(]|class \w+ ?(?:[:({]|extends|implements|$)"
    r"|import [\w.{*(\"]+(?:$|[;, ].*)|from [\w.]+ import |#include|#define|package [\w.]+;?$|using [\w. ]+;|<\?php"
    r"|(?:public|private|static|const|let|var|int|void) .*[;{]$|(?:for|if|while) .*[(\[=<>].*[:{]$"
)
_STATEMENT = re.compile(r"[\w\]] ?[-+*/:|]?= ?\S|\w[(\[]|[{}(\[]$|^[)\]}]|^(?:return|else|try|end)\b")
_SENTENCE = re.compile(r"(?:[^\W\d_]+[,.]? ){7}|[\u0e00-\u0eff\u3040-\u9fff]{8}")
_LEAST_CODE_LINES, _MOST_PROSE = 3, 0.1


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_program(text: str) -> bool:
    """Tell whether a text declares something, and beside its comments and strings has hardly any prose."""
    lines = _STRING_BLOCK.sub('""', text[:_MOST_READ]).splitlines()
    code = prose = size = declarations = 0
    for written in lines:
        line = _STRING_OR_COMMENT.sub("", written[:_MOST_OF_LINE]).strip()
        if line.startswith(("```", "[asy]", "[code")):  # a page that shows code, or draws with it
            return False
        declares = _DECLARATION.match(line) is not None
        if _SENTENCE.search(line) and not _STATEMENT.search(line[:40]):
            prose += len(written)
        elif declares or _STATEMENT.search(line):
            code += 1
            declarations += declares
        elif not written[:1].isspace():  # neither a statement nor the rest of one, so perhaps a heading or a menu
            prose += len(line)
        size += len(written) if line else 0
    return declarations > 0 and code >= _LEAST_CODE_LINES and prose <= _MOST_PROSE * size


def _form_of_text(text: str) -> Form | None:
    text = text.lstrip("\ufeff").strip()
    if text.startswith(("{", "[")):
        if _is_json(text):
            return "notebook" if '"cells"' in text and '"nbformat"' in text else "JSON"
        if all(_is_json(line) for line in text.split("\n") if line.strip()):
            return "JSON"
    return "source file" if text.startswith("#!/") or _is_program(text) else None


def form_of(text: str, extension: str, language: str, is_of_repository: bool) -> Form | None:
    """Tell what a document is, by its labels if they say, or else by its text. None for prose, which can be cut."""
    labels = {extension, language}
    if labels & _NOTEBOOKS:
        return "notebook"
    if extension in _SOURCE_EXTENSIONS or language in _SOURCE_LANGUAGES:
        return "source file"
    # Outside a repository, a path may be that of a page, or of the shard that the row came in.
    if not is_of_repository or labels == {""}:
        return None if extension in _PROSE - {"txt", "text"} else _form_of_text(text)
    if labels & _JSON:
        return "JSON"
    if labels & _PROSE:
        return None
    return "source file" if extension else _form_of_text(text)


def _extension(path: str) -> str:
    _, dot, ending = path.replace("\\", "/").rpartition("/")[2].rpartition(".")
    return ending if dot else ""


def forms_in(batch: Batch, places: Sequence[int]) -> list[Form | None]:
    """Tell what each of some rows is."""
    groups = (PATH_COLUMNS, EXTENSION_COLUMNS, LANGUAGE_COLUMNS, REPOSITORY_COLUMNS)
    forms: list[Form | None] = []
    textless = set(batch.textless.tolist())
    for place, *labels in zip(places, *(first_labels(batch, names, places) for names in groups), strict=True):
        if place in textless:
            forms.append(FIELDS)
            continue
        path, extension, language, repository = ((label or "").lower() for label in labels)
        extension = _extension(path) or extension.removeprefix(".")
        forms.append(form_of(batch.texts[place], extension, language.replace(" ", "-"), bool(repository)))
    return forms
