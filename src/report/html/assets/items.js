// The items of one replicate of a data set, filtered. Only one page of them is in the document at a time.

import { button, element, fill, mark, withAttributes } from "./dom.js";
import { addressOfCell, campaign, indexOf, itemIn, lineOf } from "./data.js";

const PAGE_ROWS = 50;
/** With more groups than this, a group is typed and not chosen. */
const MAX_CHOICES = 500;
const NO_GROUP = "(no group)";

/** By verdict, which lines it keeps. A cut reply fails, and so does one with no answer. */
const FILTERS = {
  all: () => true,
  pass: (line) => line.corrected === "pass",
  fail: (line) => line.corrected === "fail",
  cut: (line) => line.outcome === "cut",
  "no answer": (line) => line.outcome === "no answer",
  unscored: (line) => line.corrected === "unscored",
  corrected: (line) => line.raw !== line.corrected,
};

const counted = (number) => number.toLocaleString("en");

function choice(name, texts, onchange) {
  const select = Object.assign(element("select", texts.map((text) => element("option", text))), { onchange });
  return withAttributes(select, { "aria-label": name });
}

function search(name, oninput) {
  return withAttributes(Object.assign(element("input"), { type: "search", oninput }), { "aria-label": name });
}

function labelled(control) {
  return element("label", control.getAttribute("aria-label"), control);
}

export class ItemList {
  batch = { set: campaign.datasets[0], replicate: 1 };
  lines = [];
  /** The places among `lines` of those that the filters keep. */
  kept = [];
  page = 0;
  hasGroups = false;
  isInGroup = () => true;

  constructor(home) {
    this.verdict = choice("Verdict", Object.keys(FILTERS), () => this.filter());
    Object.keys(FILTERS).forEach((name, at) => (this.verdict.options[at].value = name));
    this.text = search("Id contains", () => this.filter());
    this.earlier = button("Previous page", () => this.turnTo(this.page - 1));
    this.later = button("Next page", () => this.turnTo(this.page + 1));
    this.number = withAttributes(element("input"), { type: "number", min: 1, "aria-label": "Page" });
    this.number.onchange = () => this.turnTo(Math.trunc(Number(this.number.value)) - 1);
    this.status = withAttributes(element("span"), { role: "status" });
    this.replicates = element("span");
    this.groups = element("span");
    this.body = element("div");

    const names = campaign.datasets.map((set) => set.name);
    const sets = choice("Data set", names, () => this.chooseSet(campaign.datasets[sets.selectedIndex]));
    const filters = [this.replicates, this.groups, labelled(this.verdict), labelled(this.text)];
    fill(
      home,
      element("div.controls", names.length > 1 && labelled(sets), filters),
      element("div.controls", this.earlier, labelled(this.number), this.later, this.status),
      this.body,
    );
    this.chooseSet(this.batch.set);
  }

  chooseSet(set) {
    const numbers = Array.from({ length: set.n }, (_, index) => index + 1);
    const replicates = choice("Replicate", numbers, () => this.load({ set, replicate: replicates.selectedIndex + 1 }));
    fill(this.replicates, set.n > 1 && labelled(replicates));
    this.groupsOf = null;
    this.load({ set, replicate: 1 });
  }

  async load(batch) {
    Object.assign(this, { batch, lines: [], kept: [] });
    fill(this.status, "Loading…");
    fill(this.body);
    try {
      const index = await indexOf(batch);
      if (batch !== this.batch) return;
      this.lines = index.map(lineOf);
      this.offerGroups();
      this.filter();
    } catch (error) {
      if (batch !== this.batch) return;
      fill(this.status);
      fill(this.body, element("p.notice", error.message));
    }
  }

  /** Another replicate with the same groups keeps the choice. */
  offerGroups() {
    const names = [...new Set(this.lines.map((line) => line.group ?? NO_GROUP))].sort();
    if (JSON.stringify(names) === this.groupsOf) return;
    this.groupsOf = JSON.stringify(names);
    this.hasGroups = this.lines.some((line) => line.group !== null);

    let control;
    if (names.length > MAX_CHOICES) {
      control = search("Group contains", () => this.filter());
      this.isInGroup = (name) => name.includes(control.value);
    } else {
      control = choice("Group", ["all", ...names], () => this.filter());
      this.isInGroup = (name) => control.selectedIndex === 0 || name === names[control.selectedIndex - 1];
    }
    fill(this.groups, this.hasGroups && labelled(control));
  }

  filter() {
    const text = this.text.value.trim().toLowerCase();
    const chosen = this.verdict.value;
    const tests = Object.entries(FILTERS);
    const counts = tests.map(() => 0);
    this.kept = [];
    for (const [position, line] of this.lines.entries()) {
      if (!this.isInGroup(line.group ?? NO_GROUP) || (text && !line.name.toLowerCase().includes(text))) continue;
      tests.forEach(([, keeps], at) => (counts[at] += keeps(line)));
      if (FILTERS[chosen](line)) this.kept.push(position);
    }
    tests.forEach(([name], at) => (this.verdict.options[at].text = `${name} (${counted(counts[at])})`));
    this.turnTo(0);
  }

  turnTo(page) {
    const pages = Math.max(1, Math.ceil(this.kept.length / PAGE_ROWS));
    this.page = Math.max(0, Math.min(pages - 1, page));
    Object.assign(this.number, { value: this.page + 1, max: pages });
    this.earlier.ariaDisabled = this.page === 0;
    this.later.ariaDisabled = this.page === pages - 1;

    const first = this.page * PAGE_ROWS;
    const shown = this.kept.slice(first, first + PAGE_ROWS);
    if (shown.length === 0) {
      fill(this.status, this.lines.length ? "No item matches." : "No item has a reply yet.");
      fill(this.body);
      return;
    }
    fill(this.status, `${counted(first + 1)} to ${counted(first + shown.length)} of ${counted(this.kept.length)}`);
    const names = ["item", "verdict", this.hasGroups && "group", "extracted", "answer"].filter(Boolean);
    const head = element(
      "thead",
      element("tr", names.map((name) => withAttributes(element("th", name), { scope: "col" }))),
    );
    const rows = element("tbody", shown.map((position) => this.row(this.lines[position])));
    fill(this.body, element("div.scroll", element("table.items", head, rows)));
  }

  row(line) {
    const { id } = itemIn(this.batch, line.name);
    const name = withAttributes(element("a", line.name), { href: addressOfCell(id), "data-cell": id });
    const sign = withAttributes(mark(line.corrected), { "aria-hidden": true });
    const isChanged = line.raw !== line.corrected;
    sign.classList.toggle("changed", isChanged);
    const labelledCell = (label, text) => withAttributes(element("td", text), { "data-label": label });
    return element(
      "tr",
      withAttributes(element("th", name), { scope: "row" }),
      element("td.outcome", sign, " ", line.outcome, isChanged && element("small", ` corrected from ${line.raw}`)),
      this.hasGroups && labelledCell("group", line.group),
      labelledCell("extracted", line.extracted),
      labelledCell("answer", line.answer),
    );
  }

  /** The item that is `step` places along the filtered list from this one. */
  neighbour({ set, replicate }, position, step) {
    if (set !== this.batch.set || replicate !== this.batch.replicate) return null;
    const next = step > 0 ? this.kept.find((at) => at > position) : this.kept.findLast((at) => at < position);
    return next === undefined ? null : itemIn(this.batch, this.lines[next].name);
  }
}
