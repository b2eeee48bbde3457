"""Tables as people save them, and text that stays text (pitfall 8)."""

import csv
import json
import unicodedata
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
import xlsxwriter

import sightwise
from sightwise import InputError
from sightwise.evals.loading import load

pytestmark = pytest.mark.usefixtures("photos", "model")

FORMATS = ["csv", "tsv", "jsonl", "xlsx", "parquet"]
TRICKY = ["None", "NA", "007", "=1+1", "", "https://example.org/" + "a" * 2100, 'é,"\t\n;x']


def write(path, records):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": 0, "strings_to_urls": 0}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([records[0].keys(), *(r.values() for r in records)]):
                sheet.write_row(number, 0, row)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, records[0], dialect=dialect(path))
            writer.writeheader()
            writer.writerows(records)
    return path


def read(name):
    """With other libraries than those that wrote it."""
    path = Path(name)
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.rows
        assert not any(cell.data_type == "f" or cell.hyperlink for row in rows for cell in row)
        return [{h.value: c.value or "" for h, c in zip(header, row, strict=True)} for row in rows]
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, dialect=dialect(path)))


def dialect(path):
    return "excel" if path.suffix == ".csv" else "excel-tab"


def predictions(text, name="in.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    sightwise.run(name, "out.jsonl", raw=True)
    return [row["prediction"] for row in read("out.jsonl")]


@pytest.mark.parametrize("written", FORMATS)
@pytest.mark.parametrize("given", FORMATS)
def test_text_comes_back_as_it_went_in(model, given, written):
    model.script = lambda request: "=SUM(A1)"
    records = [{"note": note, "image": "red.png", "question": "Go"} for note in TRICKY]
    sightwise.run(write(Path(f"in.{given}"), records), f"out.{written}")
    rows = read(f"out.{written}")
    assert [(row["note"], row["prediction"]) for row in rows] == [(n, "=SUM(A1)") for n in TRICKY]
    results = ["prediction", "status", "confidence", "error"] + (
        ["evidence", "explanation", "usage"] if written == "jsonl" else []
    )
    assert list(rows[0]) == ["note", "image", "question", *results]


def test_a_cell_too_long_for_xlsx_is_reported_before_any_work(model):
    table = write(Path("in.jsonl"), [{"image": "red.png", "question": "Go", "note": "x" * 32_768}])
    with pytest.raises(InputError, match=r"'note' in row 1 .* 32,767"):
        sightwise.run(table, "out.xlsx")
    assert not model.requests


@pytest.mark.parametrize(
    "text",
    [
        'image,question\nred.png,"A, b?"\nblue.png,C?\n',
        "image;question\r\nred.png;A, b?\r\nblue.png;C?",
        "\ufeff Question \tIMAGE\nA, b?\tred.png\n\n\t\nC?\t blue.png\n",
        "My survey, 2027\n\nimage;question;\nred.png;A, b?;\n;;\n.\\blue.png;C?;\n",
        "sep=;\nimage;question\nred.png;A, b?\nblue.png;C?\n",
    ],
)
def test_a_messy_file_gives_the_clean_result(text):
    assert predictions(text) == ["red A, b?", "blue C?"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("photo,question\nred.png,A?", "add a column named image; found 'photo', 'question'"),
        ("image,question\nred.png,A, b?", "row 2 has 3 cells"),
        ('image,question\nred.png,"A?\nblue.png,B?', "misplaced quote"),
        ("image,question,Image\na,b,c", "two columns are named 'image'"),
        ("image,question\n", "no rows"),
        ("", "empty"),
        ("image,question\nred.png,é?".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_file_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        predictions(text)


@pytest.mark.parametrize("cell", ["red.png|blue.png", "red.png; blue.png", ["red.png", "blue.png"]])
def test_a_row_may_name_several_images(cell):
    line = json.dumps({"image": cell, "question": "Same?"})
    assert predictions(line, "in.jsonl") == ["red blue Same?"]


def test_an_image_merged_over_several_rows_belongs_to_each():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:C1", "Survey")
        sheet.write("B3", "Image")
        sheet.write_column("C3", ["Question", "A?", 7])
        sheet.merge_range("B4:B5", "red.png")
    sightwise.run("in.xlsx", "out.csv", raw=True)
    assert [row["prediction"] for row in read("out.csv")] == ["red A?", "red 7"]


def test_image_paths_are_relative_to_the_table(photos):
    (photos / "tables").mkdir()
    assert predictions("image,question\n../red.png,A?", "tables/in.csv") == ["red A?"]


def test_an_input_column_named_like_a_result_is_kept():
    predictions("image,question,status\nred.png,A?,urgent")
    (row,) = read("out.jsonl")
    assert (row["input_status"], row["status"]) == ("urgent", "answered")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_and_windows_paths_find_the_file_in_runs_and_probes(form):
    Path("photos").mkdir()
    Path("red.png").rename(unicodedata.normalize(form, "photos/café.png"))
    probe = {"question": "A?", "answer": "yes", "category": "random", "object": "a", "wording": 1}
    records = [{"image": name, **probe, "objects": "a"} for name in ("photos\\café.png",) * 2]
    assert sightwise.run(write(Path("in.csv"), records), "out.csv").answered == 2
    assert all(e.images[0].exists() for e in load("probes", "in.csv").examples)
    write(Path("in.csv"), [*records, {"image": "Total", "wording": 2}])
    with pytest.raises(InputError, match="row 3"):
        load("probes", "in.csv")


def test_a_workbook_with_a_stray_far_cell_is_refused_before_it_fills_the_memory():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["image", "question"])
        sheet.write("CV300000", "x")
    with pytest.raises(InputError, match="CV300000"):
        sightwise.run("in.xlsx", "out.csv")
