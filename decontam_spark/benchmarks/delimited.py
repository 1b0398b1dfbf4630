"""CSV and TSV, as people and spreadsheets write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable

from decontam_spark.errors import InputError

Row = tuple[int, list[str]]  # its line, and its cells
_TITLE_ROWS = 10
_ANSWER_KEY = re.compile(r"\(?[A-Ja-j]\)?|\d")


def _split(text: str, delimiter: str) -> list[Row] | str:
    """The rows that are not empty, or what is wrong with the quoting."""
    fault = ""
    # TSV is often written without quoting, and then a question may well begin with a quote.
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE) if delimiter == "\t" else (csv.QUOTE_MINIMAL,):
        reader = csv.reader(
            io.StringIO(text, None), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            fault = f"line {reader.line_num} has broken quoting ({error})"
        else:
            return [row for row in rows if any(row[1])]
    return fault


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """Among equally common widths the widest, since a title is narrow."""
    width, count = max(Counter(len(cells) for _, cells in rows).items(), key=lambda pair: pair[::-1])
    return width, count / len(rows)


def _header_at(rows: list[Row], is_question: Callable[[str], bool]) -> int | None:
    def names_only(cells: list[str]) -> bool:
        """An option may well be "Stem" or "Q", but then its row has a question and an answer letter too."""
        is_item = len(cells[0].split()) > 3 and not is_question(cells[0]) and _ANSWER_KEY.fullmatch(cells[-1])
        return any(map(is_question, cells)) and not is_item

    found = [
        at
        for at, (_, cells) in enumerate(rows[:_TITLE_ROWS])
        if names_only(cells) and not any(_width(above) >= _width(cells) > 2 for _, above in rows[:at])
    ]
    return max(found, key=lambda at: (_width(rows[at][1]), -at), default=None)


def _best_split(text: str, usual: str, is_question: Callable[[str], bool], where: str) -> list[Row]:
    def merit(rows: list[Row]) -> tuple[bool, float]:
        header, (width, share) = _header_at(rows, is_question), _usual_width(rows)
        if header is not None:
            return True, _width(rows[header][1]) > 1
        return False, share * (width > 1)

    if declared := re.match(r'"?sep=(.)"?\r?\n', text):
        usual, text = declared[1], "\n" + text[declared.end() :]
    splits = [_split(text, delimiter) for delimiter in dict.fromkeys(usual + "\t;,|")]
    readable = [rows for rows in splits if not isinstance(rows, str) and rows]
    best = max(readable, key=merit, default=[])
    if isinstance(splits[0], str) and (not best or merit(best)[1] < 0.9):
        raise InputError(f"{where}, {splits[0]}. Correct it.")
    return best


def _guessed_header(rows: list[Row], width: int) -> list[str]:
    """The layouts that are published without a header: MGSM's and MMLU's."""
    lengths = [sum(len(cells[at]) for _, cells in rows if at < len(cells)) for at in range(width)]
    keys = [cells[width - 1] for _, cells in rows if len(cells) >= width]
    if width == 2 and all(re.fullmatch(r"[\w/.-]*\d", cells[0], re.ASCII) for _, cells in rows):
        return ["id", "question"]
    if width <= 2:
        return ["question", "answer"][:width]
    if 4 <= width <= 12 and all(map(_ANSWER_KEY.fullmatch, keys)) and lengths[0] > 12 * len(rows):
        return ["question", *(f"choice {letter}" for letter in "ABCDEFGHIJ"[: width - 2]), "answer"]
    return [f"column{number + 1}" for number in range(width)]


def _looks_like_header(rows: list[Row]) -> bool:
    names, longest = rows[0][1], [max(map(len, cells)) for _, cells in rows[1:]]
    plain = all(re.fullmatch(r"[^\W\d][\w .()/#-]{0,24}|", name) and len(name.split()) <= 3 for name in names)
    return plain and bool(longest) and sum(longest) / len(longest) > 1.5 * max(map(len, names))


def read_delimited(text: str, usual: str, is_question: Callable[[str], bool], where: str) -> list[dict[str, str]]:
    csv.field_size_limit(1 << 30)
    rows = _best_split(text, usual, is_question, where)
    if not rows:
        return []
    header, width = _header_at(rows, is_question), max(_width(cells) for _, cells in rows)
    if header is None:
        while width > 1 and _width(rows[0][1]) == 1 and len(rows[0][1][0].split()) < 8:  # a title
            rows = rows[1:]
        header = 0 if _looks_like_header(rows) else None
    if header is None:
        names = _guessed_header(rows, min(width, _usual_width(rows)[0]))
    else:
        names, rows = rows[header][1], rows[header + 1 :]
        rows = [row for row in rows if row[1] != names]  # files joined end to end repeat it
        twice = [name for name, count in Counter(names).items() if name and count > 1]
        if any(map(is_question, twice)):
            raise InputError(f"{where} has two columns called {twice[0]!r}. Rename one.")
        names = [
            name if name and name not in names[:at] else f"{name or 'column'}{at + 1}" for at, name in enumerate(names)
        ]
    for line, cells in rows:
        if _width(cells) > len(names):
            raise InputError(f"{where}, line {line} has {_width(cells)} cells, not {len(names)}. Quote the text in it.")
    return [dict(zip(names, cells + [""] * len(names), strict=False)) for _, cells in rows]
