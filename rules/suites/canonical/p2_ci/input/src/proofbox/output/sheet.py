import csv
import io

from proofbox.output.registry import writer


@writer("csv")
def as_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([("ingredient", "packs", "pence"), *rows])
    return buffer.getvalue()
