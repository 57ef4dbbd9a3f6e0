// The cells that the page holds, and the bundles beside it that hold the rest.

import { addressOf } from "./dom.js";

export const campaign = JSON.parse(document.getElementById("cell-data").textContent);

const VERDICTS = ["pass", "fail", "unscored"];

/** Unpacks a `Row` of `cells.rs`. */
export function cellOf(task, replicate) {
  const place = { task, replicate, id: `${task.suite}/${task.name}/${replicate}` };
  const row = task.cells[replicate - 1];
  if (!row) return { ...place, raw: "pending", corrected: "pending" };
  const [raw, corrected, seconds, tokens, rate, joules, ...texts] = row;
  const [finish, reason, correction] = texts.map((index) => campaign.texts[index]);
  const verdicts = { raw: VERDICTS[raw], corrected: VERDICTS[corrected] };
  return { ...place, ...verdicts, seconds, tokens, rate, joules, finish, reason, correction };
}

export function cellNamed(id) {
  const [suite, name, number] = id.split("/");
  const task = campaign.tasks.find((task) => task.suite === suite && task.name === name);
  const replicate = Number(number);
  return task && Number.isInteger(replicate) && replicate >= 1 && replicate <= task.n ? cellOf(task, replicate) : null;
}

export function itemIn(batch, name) {
  return { batch, name, id: `${batch.set.name}/${name}/${batch.replicate}` };
}

/** An item's own name may hold slashes. */
export function itemNamed(id) {
  const [suite, ...steps] = id.split("/");
  const replicate = Number(steps.pop());
  const set = campaign.datasets.find((set) => set.name === suite);
  if (!set || !Number.isInteger(replicate) || replicate < 1 || replicate > set.n) return null;
  return itemIn({ set, replicate }, steps.join("/"));
}

export function addressOfCell(id) {
  return `#cell=${id.split("/").map(encodeURIComponent).join("/")}`;
}

export function inWords({ raw, corrected }) {
  return raw === corrected ? raw : `${corrected}, corrected from ${raw}`;
}

const addresses = globalThis.trustedTypes?.createPolicy("bundle", { createScriptURL: addressOf });

/** Only the last of each kind is kept, so memory does not grow with the cells that were opened. */
const loaded = new Map();

/** A page that was opened from a disk cannot fetch, but it can load a script. */
function load(path) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      if (script.bundle) resolve(script.bundle);
      else {reject(
          new Error(`${path} did not load. It comes with the campaign's folder, and not with this page alone.`),
        );}
    };
    script.src = addresses?.createScriptURL(path) ?? addressOf(path);
    document.head.append(script);
  });
}

function loadOnce(kind, path) {
  if (loaded.get(kind)?.path !== path) {
    const bundle = load(path);
    loaded.set(kind, { path, bundle });
    // One that failed is asked for again.
    bundle.catch(() => loaded.delete(kind));
  }
  return loaded.get(kind).bundle;
}

/** `kind` is `runs` or `grades`. */
export function bundleOf(kind, { task, replicate }) {
  const first = replicate - ((replicate - 1) % campaign.replicates_per_bundle);
  return loadOnce(kind, `report/${kind}/${task.suite}/${task.name}/${first}.js`);
}

/** The list of a batch's items. A batch is one replicate of one data set. */
export function indexOf({ set, replicate }) {
  return loadOnce("index", `report/items/${set.name}/${replicate}/index.js`);
}

/** Unpacks a `Line` of `item.rs`. */
export function lineOf([name, group, raw, outcome, extracted, answer]) {
  return { name, group, raw, corrected: VERDICTS.includes(outcome) ? outcome : "fail", outcome, extracted, answer };
}

/** The `Item` of `item.rs` at this place in its batch's list. */
export async function itemAt({ set, replicate }, position) {
  const offset = position % campaign.items_per_bundle;
  const bundle = await loadOnce("items", `report/items/${set.name}/${replicate}/${position - offset + 1}.js`);
  return bundle[offset];
}
