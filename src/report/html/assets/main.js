// Keeps the open cell or item in the page's address, so that it can be linked to.

import { element } from "./dom.js";
import { addressOfCell, cellNamed, itemNamed } from "./data.js";
import { drawGrids } from "./grid.js";
import { showCell } from "./cell.js";
import { ItemList } from "./items.js";
import { showItem } from "./item.js";

const dialog = document.body.appendChild(element("dialog"));
const listHome = document.getElementById("item-list");
const itemList = listHome && new ItemList(listHome);

function cellOrItemNamed(id) {
  return cellNamed(id) ?? itemNamed(id);
}

function show(cell) {
  if (cell.task) showCell(dialog, cell);
  else showItem(dialog, cell, itemList.neighbour.bind(itemList), stepTo);
}

/** Going back leaves the dialog, however many items were read in it. */
function stepTo(item) {
  history.replaceState(null, "", addressOfCell(item.id));
  show(item);
}

function followAddress() {
  const cell = cellOrItemNamed(new URLSearchParams(location.hash.slice(1)).get("cell") ?? "");
  if (cell) show(cell);
  else dialog.close();
}

function open(cell) {
  history.pushState(null, "", addressOfCell(cell.id));
  show(cell);
}

dialog.addEventListener("click", (event) => {
  const isOnBackdrop = event.target === dialog && event.offsetX < 0;
  if (isOnBackdrop) dialog.close();
});
dialog.onclose = () => {
  // The event comes late, so another cell may be open by now.
  if (dialog.open) return;
  dialog.replaceChildren();
  if (location.hash.startsWith("#cell=")) history.replaceState(null, "", location.href.split("#")[0]);
};
// A link in a table would move the focus and the scroll; this leaves both for when the cell closes.
document.addEventListener("click", (event) => {
  const cell = cellOrItemNamed(event.target.closest("[data-cell]")?.dataset.cell ?? "");
  if (!cell || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  open(cell);
});
addEventListener("hashchange", followAddress);
drawGrids(open);
followAddress();
