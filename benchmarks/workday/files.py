"""Writes a scenario's files, and reads them back in a form that can be compared."""

import csv
import io
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import openpyxl
from fpdf import FPDF
from openpyxl.utils import get_column_letter

Rows = Sequence[Sequence[object]]
SHEET = "Sheet1"
MEMORY = "memory.jsonl"
_BY_PRODUCTS = {".git", "__pycache__", ".pytest_cache"}


@dataclass(frozen=True)
class Workbook:
    """An .xlsx file with one sheet."""

    rows: Rows


@dataclass(frozen=True)
class Pdf:
    """A PDF file with one page of text."""

    text: str


Content = str | Workbook | Pdf


def write(folder: Path, files: Mapping[str, Content]) -> None:
    """Leave exactly these files in the folder. The folder itself stays, since servers run in it."""
    for old in folder.iterdir():
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        match content:
            case Workbook(rows):
                book = openpyxl.Workbook()
                book.active.title = SHEET
                for row in rows:
                    book.active.append(row)
                book.save(path)
            case Pdf(text):
                pdf = FPDF()
                pdf.add_page()
                pdf.set_font("Helvetica")
                pdf.multi_cell(0, 8, text)
                pdf.output(path)
            case str():
                path.write_bytes(content.encode())


def read(folder: Path) -> dict[str, object]:
    """Return what the folder holds: a workbook by cell, the memory by entity, and other files whole."""
    found: dict[str, object] = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_dir() or _BY_PRODUCTS & set(relative.parts):
            continue
        name = relative.as_posix()
        if path.suffix == ".xlsx":
            found |= cells(name, list(openpyxl.load_workbook(path)[SHEET].values))
            continue
        text = path.read_bytes().decode(errors="backslashreplace")
        if path.suffix == ".csv":  # there is more than one right way to quote a row
            found[name] = list(csv.reader(io.StringIO(text)))
        elif name == MEMORY:
            found |= {f"memory of {e['name']}": e["observations"] for e in map(json.loads, text.splitlines())}
        else:
            found[name] = text
    return found


def cells(name: str, rows: Rows, first_row: int = 1) -> dict[str, object]:
    """Return a workbook's rows as single cells, such as {"staff.xlsx!B2": "Sales"}. None is an empty cell."""
    return {
        f"{name}!{get_column_letter(column)}{number}": value
        for number, row in enumerate(rows, first_row)
        for column, value in enumerate(row, 1)
    }
