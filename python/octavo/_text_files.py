"""Reads texts, or pairs of them, and their labels from .txt, .tsv and .csv files."""

from __future__ import annotations

import collections
import csv
import dataclasses
import io
import re
from collections.abc import Sequence
from pathlib import Path

from octavo._core import Error

Text = str | tuple[str, str]
Column = str | int
#: The number of the line that it ends on, and its cells.
Row = tuple[int, list[str]]

TEXT_SUFFIXES = (".txt", ".tsv", ".csv")

_TEXT_NAME = re.compile(
    r"(text|sentence|sent|question|query|passage|document|premise|hypothesis|review|comment"
    r"|content|answer|tweet|message|body)s?([ _-]?(\d|a|b|text))?",
    re.IGNORECASE,
)
_LABEL_NAME = re.compile(
    r"((gold|class)[ _-]?)?(labels?|class|target|category|sentiment|score|similarity|y)",
    re.IGNORECASE,
)
_ID_NAME = re.compile(r"|#|no\.?|idx|index|row|(.*[ _-]|\w?)id\d?|unnamed: 0", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MISSING = re.compile(r"|-|nan|n/?a|null|#(div/0!|n/a|value!|ref!|num!|name\?)", re.IGNORECASE)
_MOST_WORDS_IN_A_NAME = 4
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
#: A separator that the file's name does not promise must split this share of its rows alike.
_REGULAR_SHARE = 0.6


def as_number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _split(content: str, separator: str) -> list[Row]:
    """The rows that are not blank."""
    if separator == "\t":
        # Most such files quote nothing, and a text may then start with a quotation mark.
        lines = enumerate(content.split("\n"), 1)
        rows = [(n, list(map(_unquoted, line.split("\t")))) for n, line in lines if line.strip()]
        if _usual_width(rows)[1] == 1:
            return rows
    reader = csv.reader(
        io.StringIO(content), delimiter=separator, skipinitialspace=True, strict=separator == "\t"
    )
    try:
        quoted = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        if separator == "\t":
            return rows
        raise Error(f"line {reader.line_num}: {error}; is a quotation mark unclosed?") from None
    return [row for row in quoted if any(row[1])]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell.strip())
    return (quoted[1].replace('""', '"') if quoted else cell).strip()


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows that have it."""
    counts = collections.Counter(len(cells) for _, cells in rows)
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return width, counts[width] / len(rows) if rows else 1


def _rows(content: str, suffix: str) -> list[Row]:
    if declared := re.match(r'"?sep=(.)"?\n', content, re.IGNORECASE):
        return _split(content[declared.end() - 1 :], declared[1])
    if suffix not in (".csv", ".tsv"):
        lines = [(n, line.strip()) for n, line in enumerate(content.split("\n"), 1) if line.strip()]
        if len(lines) > 1 and all("\t" in line for _, line in lines):
            return _split(content, "\t")
        return [(number, [line]) for number, line in lines]

    own = "," if suffix == ".csv" else "\t"
    tables = []
    for separator in "\t;|,":
        # In prose a space follows each of them.
        if separator != own and not re.search(f"{re.escape(separator)}[^ \n]", content):
            continue
        rows = _split(content, separator)
        width, share = _usual_width(rows)
        if width > 1 and (separator == own or share >= _REGULAR_SHARE):
            tables.append((share, width, rows))
    if tables:
        return max(tables, key=lambda table: table[:2])[2]
    return [
        (number, [f"{own} ".join(filter(None, cells))]) for number, cells in _split(content, own)
    ]


def _without_titles(rows: list[Row], wanted: Sequence[Column]) -> list[Row]:
    """A spreadsheet pads a title with empty cells, and then it looks like a text with no label."""
    filled = [(number, list(filter(None, cells))) for number, cells in rows]
    if _usual_width(filled)[0] <= 1:
        return rows
    start = next(i for i, (_, cells) in enumerate(filled) if len(cells) > 1)
    while start < len(rows) - 1 and rows[start][1][0].startswith("# "):
        start += 1
    if start == 0:
        return rows
    (number, cells), width = rows[start - 1], _usual_width(rows)[0]
    stands_apart = len(cells) < width or cells[0].startswith("#") or rows[start][0] > number + 1
    return rows[start:] if stands_apart or _has_header(_rectangle(rows[start:]), wanted) else rows


def _rectangle(rows: list[Row]) -> list[Row]:
    width = _usual_width(rows)[0]
    for number, cells in rows:
        if any(cells[width:]) or len(cells) < width:
            raise Error(
                f"line {number} has {len(cells)} cells, and most have {width}; put a text that "
                "holds the separator in double quotes, or save one text a line as .txt"
            )
    return [(number, cells[:width]) for number, cells in rows]


@dataclasses.dataclass
class _Column:
    #: Counted from 1.
    number: int
    name: str | None
    cells: list[str]

    def __str__(self) -> str:
        return f"{self.number} ({(self.name or self.cells[0])[:30]!r})"

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return self.name is not None and bool(pattern.fullmatch(self.name))

    def holds_numbers(self) -> bool:
        """By most of its cells, lest one slip turn labels into texts."""
        numbers = [as_number(cell) for cell in self.cells if not _MISSING.fullmatch(cell)]
        return numbers.count(None) * 2 < max(len(numbers), 1)

    def holds_class_names(self) -> bool:
        names = {cell.casefold() for cell in self.cells if cell}
        repeats = len(names) <= max(2, len(self.cells) * 2 // 3)
        return repeats and all(len(name.split()) <= 2 and len(name) <= 30 for name in names)

    def holds_ids(self) -> bool:
        if self.name is not None and self.is_named(_ID_NAME):
            return not any(" " in cell for cell in self.cells)
        if self.is_named(_LABEL_NAME) or len(set(self.cells)) < max(len(self.cells), 3):
            return False
        if self.holds_numbers():
            return self.number == 1 and all(cell.isdigit() for cell in self.cells)
        return all(re.fullmatch(r"[!-~]*\d[!-~]*", cell) for cell in self.cells)


def _has_header(rows: list[Row], wanted: Sequence[Column]) -> bool:
    first = rows[0][1]
    names = {column.casefold() for column in wanted if isinstance(column, str)}
    if any(as_number(cell) is not None for cell in first):
        return False
    if any(
        _TEXT_NAME.fullmatch(c) or _LABEL_NAME.fullmatch(c) or c.casefold() in names for c in first
    ):
        return True
    if len(first) == 1 or any(len(cell.split()) > _MOST_WORDS_IN_A_NAME for cell in first):
        return False
    below = [_Column(0, None, [cells[i] for _, cells in rows[1:]]) for i in range(len(first))]
    return any(
        not _MISSING.fullmatch(cell) and any(column.cells) and column.holds_numbers()
        for cell, column in zip(first, below, strict=True)
    )


def _find(columns: list[_Column], wanted: Column) -> _Column:
    for column in columns:
        if str(wanted).casefold() in (str(column.number), (column.name or "").casefold()):
            return column
    raise Error(f"there is no column {wanted!r}; it has {', '.join(map(str, columns))}")


def _text_columns(columns: list[_Column]) -> list[_Column]:
    if len(columns) == 1:
        return columns
    words = [
        c for c in columns if not (c.holds_numbers() or c.holds_ids() or c.is_named(_LABEL_NAME))
    ]
    prose = [c for c in words if c.is_named(_TEXT_NAME) or not c.holds_class_names()] or words
    named = [c for c in prose if c.is_named(_TEXT_NAME)]
    texts = prose if len(prose) <= 2 and not named else named
    if len(prose) == 2 and len(named) == 1 and all(" " in c.cells[0] for c in prose):
        texts = prose
    if len(texts) not in (1, 2):
        raise Error(
            f"it is unclear which of the columns {', '.join(map(str, columns))} hold the texts; "
            "name one or two with columns= or --text-column"
        )
    return texts


def _label_column(others: list[_Column]) -> _Column | None:
    fitting = [
        c for c in others if not c.holds_ids() and (c.holds_numbers() or c.holds_class_names())
    ]
    named = [c for c in others if c.is_named(_LABEL_NAME)]
    # Some sets give each label both as a number and as a name.
    found = [c for c in named if c.holds_numbers()] or named or fitting
    if len(found) > 1:
        raise Error(
            f"it is unclear which of the columns {', '.join(map(str, found))} holds the labels; "
            "name one with labels= or --label-column"
        )
    return found[0] if found else None


def _label_cells(column: _Column, rows: list[Row]) -> list[str]:
    """Empty where a label is missing."""
    if not column.holds_numbers():
        return column.cells
    cells = ["" if _MISSING.fullmatch(cell) else cell for cell in column.cells]
    for (number, _), cell in zip(rows, cells, strict=True):
        if cell and as_number(cell) is None:
            raise Error(f"line {number} has the label {cell!r:.40}, where the others are numbers")
    return cells


def _parse(
    content: str, suffix: str, wanted: Sequence[Column], label: Column | None
) -> tuple[list[Text], list[str] | None]:
    named = [*wanted, label or 0]
    rows = _rectangle(_without_titles(_rows(content, suffix), named))
    if not rows:
        raise Error("it holds no texts")
    is_table = suffix in (".csv", ".tsv") or len(rows[0][1]) > 1
    header = rows.pop(0)[1] if is_table and _has_header(rows, named) else None
    if not rows:
        raise Error("it holds a header and no texts")
    columns = [
        _Column(i + 1, header[i] if header else None, [cells[i] for _, cells in rows])
        for i in range(len(rows[0][1]))
    ]
    columns = [column for column in columns if any(column.cells)] or columns[:1]
    labels = None if label is None else _find(columns, label)
    others = [column for column in columns if column is not labels]
    texts = [_find(columns, column) for column in wanted] or _text_columns(others)
    labels = labels or _label_column([column for column in others if column not in texts])
    cells = None if labels is None else _label_cells(labels, rows)
    if len(texts) == 1:
        return list(texts[0].cells), cells
    return list(zip(texts[0].cells, texts[1].cells, strict=True)), cells


def read_texts(
    path: str, columns: Sequence[Column] = (), label: Column | None = None
) -> tuple[list[Text], list[str] | None]:
    """The texts, and the cells of the column of labels if there is one."""
    try:
        if len(columns) > 2:
            raise Error(f"a sample is one text or two, not {len(columns)}")
        suffix = Path(path).suffix.lower()
        if suffix not in (*TEXT_SUFFIXES, ""):
            raise Error("expected a .txt, .tsv or .csv file; give texts themselves as a list")
        content = Path(path).read_text(encoding="utf-8-sig")
        if "\0" in content:
            raise Error("it is not UTF-8 text; save it as that")
        # The limit is the whole process's, and by default less than a long document.
        csv.field_size_limit(max(csv.field_size_limit(), len(content)))
        return _parse(content, suffix, columns, label)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"{path}: line {line} is not UTF-8 text; save the file as that") from None
    except Error as error:
        raise Error(f"{path}: {error}") from None
