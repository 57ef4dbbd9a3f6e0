from dataclasses import dataclass, field


@dataclass(frozen=True)
class Table:
    title: str
    headings: list
    rows: list
    totals: list
    notes: list
    when_empty: str = "Nothing to show."
    max_widths: dict = field(default_factory=dict)
    dash_for_zero: bool = False
    totals_in_csv: bool = False
