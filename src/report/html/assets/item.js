// One item of a data set: its prompt, its reply, and what each scorer made of that.

import { button, element, fill, folded, link, mark, withAttributes } from "./dom.js";
import { indexOf, inWords, itemAt, lineOf } from "./data.js";

function asShellWord(text) {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Shows a `Text` of `item.rs`. `command` shows the whole of one that was cut. */
function passage(text, command, kind = "said") {
  if (!Array.isArray(text)) return text && element(`pre.${kind}`, text);
  const [head, omitted, tail] = text;
  const note = `${omitted.toLocaleString("en")} characters are left out here. This shows them: `;
  return [
    element(`pre.${kind}`, head),
    element("p.notice", note, element("code", command)),
    element(`pre.${kind}`, tail),
  ];
}

function promptOf({ messages, omitted_messages, tools }, command) {
  const turns = messages.map(([role, text]) =>
    element(`div.turn.${role === "assistant" ? role : "user"}`, element("h4", role), passage(text, command))
  );
  const last = turns.pop();
  const earlier = `Earlier messages: ${turns.length + omitted_messages}`;
  if (omitted_messages) {
    const note = `Messages left out here: ${omitted_messages}. This shows them: `;
    turns.splice(1, 0, element("p.notice", note, element("code", command)));
  }
  return [
    turns.length > 0 && folded(earlier, element("div.stack", turns)),
    tools && folded("Tools", element("div.turn", passage(tools, command, "code"))),
    last,
  ];
}

function replyOf({ reply, finish }, command) {
  const notes = `${reply.tokens} tokens · ${reply.seconds} s · ${finish}`;
  const calls = reply.calls.map(([name, typed]) => [
    element("p.aside", "Calls ", element("code", name)),
    passage(typed, command, "code"),
  ]);
  return element(
    "div.turn.assistant",
    element("h4", "Model ", element("small", notes)),
    reply.reasoning && folded("Reasoning", passage(reply.reasoning, command)),
    reply.verbatim && folded("As it came, with its reasoning", passage(reply.verbatim, command)),
    passage(reply.text, command),
    !reply.text && calls.length === 0 && element("p.aside", "The reply is empty."),
    calls,
    reply.omitted_calls > 0 && element("p.notice", `Calls left out here: ${reply.omitted_calls}.`),
  );
}

function gradeOf({ role, correction, verdict, score, extracted, answer, tests, reason }, command) {
  const rows = [
    ["Extracted", extracted === undefined ? element("span.aside", "nothing") : element("pre", extracted)],
    ["Answer", passage(answer, command, "code")],
    ["Tests", tests && folded("Show them", passage(tests, command, "code"))],
    ["Score", score !== Number(verdict === "pass") && String(score)],
    ["Reason", reason],
    ["Why it was corrected", correction],
  ].filter(([, value]) => value);
  const list = element("dl.pairs", rows.map(([name, value]) => [element("dt", name), element("dd", value)]));
  return element("div.check", mark(verdict), element("div", element("h4", `${role}: ${verdict}`), list));
}

function sectionsOf(item, id) {
  const command = `mmbt show ${asShellWord(id)}`;
  const section = (title, ...children) => element("section", element("h3", title), children);
  const [replies, line] = item.evidence;
  return [
    section("Verdict", item.grades.map((grade) => gradeOf(grade, command))),
    section("Prompt", promptOf(item.prompt, command)),
    section("Reply", replyOf(item, command)),
    section(
      "Evidence",
      element("p", element("code", command), " shows all of this item."),
      element("p", `The reply is line ${line} of `, link(replies), "."),
      element("p.links", item.grades.map((grade) => link(grade.file))),
    ),
  ];
}

/** Counts the items that were asked for, so that a slow one cannot replace a later one. */
let requests = 0;

/** `neighbour(batch, position, step)` gives the item that far along the list, if there is one. */
export async function showItem(dialog, { batch, name, id }, neighbour, open) {
  const request = ++requests;
  const title = element("h2", id);
  const close = button("Close", () => dialog.close());
  if (!dialog.open) {
    fill(dialog, element("header.controls", title, close), element("p.aside", "Loading…"));
    dialog.showModal();
  }

  let header = [title];
  let body;
  try {
    const index = await indexOf(batch);
    const position = index.findIndex(([listed]) => listed === name);
    if (position < 0) throw new Error("This item has no reply in this campaign.");
    const line = lineOf(index[position]);
    const step = (text, by) => {
      const next = neighbour(batch, position, by);
      const made = button(text, () => next && open(next));
      return withAttributes(made, { "aria-disabled": !next, name: text });
    };
    header = [mark(line.corrected), title, step("Previous", -1), step("Next", 1)];
    body = sectionsOf(await itemAt(batch, position), id);
    if (request === requests) withAttributes(dialog, { "aria-label": `${id}: ${inWords(line)}` });
  } catch (error) {
    body = element("section", element("p.notice", error.message));
  }
  if (request !== requests || !dialog.open) return;

  const focused = dialog.querySelector("header :focus")?.name;
  fill(dialog, element("header.controls.wraps", header, close), body);
  (dialog.querySelector(`header [name="${focused}"]`) ?? close).focus();
  dialog.scrollTop = 0;
}
