"""Writes the tables in this folder. Needs openpyxl, pyarrow and xlsxwriter."""

import csv
import datetime
import decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

HERE = Path(__file__).parent

COLUMNS = ["id", "question", "answer", "topic"]
CAPITALS = [
    [1, "What is the capital of France?", "Paris", "europe"],
    [2, "What is the capital of Japan?", "Tokyo", "asia"],
    [3, "What is the capital of Kenya?", "Nairobi", "africa"],
    [4, "What is the capital of Italy?", "Rome", "europe"],
    [5, "What is the capital of Thailand?", "Bangkok", "asia"],
]
SUMS = [
    ("A shop sells 1,000 pens and then 234 more. How many does it sell?", "1000+234", "1,234"),
    ("Ana has 3 bags of 6 plums. How many plums has she?", "3*6", "18"),
    ("A rope of 84 m is cut into 12 equal parts. How many metres is each?", "84/12", "7"),
    ("It is 4 degrees, and gets 9 degrees colder. How many degrees is it then?", "4-9", "-5"),
    ("A hall has 125 rows of 20 seats. How many seats has it?", "125*20", "2,500"),
    ("Ben reads 15 of a book's 57 pages. How many are left?", "57-15", "42"),
]


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def capitals():
    with open(HERE / "capitals.csv", "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *CAPITALS])

    table = pa.Table.from_pylist([dict(zip(COLUMNS, row)) for row in CAPITALS])
    pq.write_table(table, HERE / "capitals.parquet", compression="snappy")

    rows = [["Capitals of the world"], [], ["ID", "Question", "ANSWER", "Topic"], *CAPITALS]
    workbook({"Capitals": rows}).save(HERE / "capitals.xlsx")


def sums():
    rows = []
    for question, steps, answer in SUMS:
        plain = answer.replace(",", "")
        working = f"That is {steps} = <<{steps}={plain}>>{plain}.\n#### {answer}"
        rows.append({"question": question, "answer": working})
    pq.write_table(pa.Table.from_pylist(rows), HERE / "sums.parquet", compression="snappy")


def typed_parquet():
    noon = datetime.datetime(2024, 3, 14, 12, 30)
    table = pa.table(
        {
            "text": [" a \r\n", None],
            "options": [["x", "y"], []],
            "calls": [[{"name": "f", "arguments": {"n": 1, "unit": None}}], None],
            "ratio": pa.array([0.1, float("nan")], pa.float32()),
            "big": pa.array([2**64 - 1, 0], pa.uint64()),
            "huge": pa.array([decimal.Decimal(10**25 + 1), None], pa.decimal128(30, 0)),
            "day": [noon.date(), None],
            "time": pa.array([noon, None], pa.timestamp("ns")),
            "truth": [True, False],
        }
    )
    pq.write_table(table, HERE / "nested.parquet", compression="zstd", row_group_size=1)

    for codec in ["gzip", "brotli"]:
        table = pa.table({"question": ["Why?"]})
        pq.write_table(table, HERE / f"{codec}.parquet", compression=codec)


def stored_values():
    cells = [
        (42.0, "General"),
        (0.1 + 0.7, "General"),
        (1234.567, "#,##0.00"),
        (1e-7, "General"),
        (0.075, "0.00%"),
        (501, "00000"),
        (True, "General"),
        (datetime.date(2024, 3, 14), "dd/mm/yyyy"),
        (datetime.datetime(2024, 3, 14, 12, 30), "dd/mm/yyyy hh:mm"),
        (datetime.time(9, 5), "hh:mm"),
        (datetime.timedelta(hours=26), "[h]:mm"),
        (" 3,5 ", "General"),
    ]
    with xlsxwriter.Workbook(HERE / "stored.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["value", "topic", "sum", "broken"])
        for row, (value, code) in enumerate(cells, start=1):
            sheet.write(row, 0, value, book.add_format({"num_format": code}))
        sheet.merge_range(1, 1, 2, 1, "merged")
        sheet.write_formula(1, 2, "=A2+1", None, 43)
        sheet.write_formula(2, 3, "=NA()", None, "#N/A")


def uncalculated():
    rows = [["question", "answer"], ["One and one?", "=1+1"]]
    workbook({"Sums": rows}).save(HERE / "formula-empty.xlsx")

    with xlsxwriter.Workbook(HERE / "formula-zero.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)


def sheets():
    book = workbook(
        {
            "Notes": [["Read this first"], ["The questions are on the other sheets."]],
            "Easy": [["question", "answer"], ["One and one?", 2], ["Two and two?", 4]],
            "Hard": [["question", "answer", "level"], ["Six times seven?", 42, 3]],
        }
    )
    # A stray cell in the last corner gives the sheet 17 billion cells.
    book["Notes"]["XFD1048576"] = "x"
    book.save(HERE / "sheets.xlsx")


if __name__ == "__main__":
    capitals()
    sums()
    typed_parquet()
    stored_values()
    uncalculated()
    sheets()
