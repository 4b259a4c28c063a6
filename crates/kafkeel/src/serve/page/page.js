// Fetches the page again and again, and says so loudly when it cannot.
"use strict";

const PATIENCE_MS = 10000;
const lost = document.getElementById("lost");
const choices = new Map();
let refreshedAt = new Date();

document.addEventListener("click", (click) => {
  const details = click.target.closest("summary")?.parentElement;
  if (details) choices.set(details.dataset.key, !details.open);
});

// Gives each row of a table that is too wide its own lines, with the headers beside the values.
function fit() {
  const tables = [...document.querySelectorAll(".scroll")];
  tables.forEach((table) => table.classList.remove("stacked"));
  for (const table of tables.filter((table) => table.scrollWidth > table.clientWidth)) {
    const headers = [...table.querySelectorAll("th")].map((header) => header.textContent);
    for (const row of table.querySelectorAll("tr")) {
      [...row.cells].forEach((cell, at) => (cell.dataset.label = headers[at]));
    }
    table.classList.add("stacked");
  }
}

// What tells a link or a finding from the others, although rows come and go around it.
function identity(element) {
  const panel = element.closest(".panel")?.querySelector("h2").firstChild.textContent;
  return `${panel} ${element.getAttribute("href") ?? element.parentElement.dataset.key}`;
}

function alike(main, element) {
  const key = identity(element);
  return [...main.querySelectorAll("a, summary")].filter((other) => identity(other) === key);
}

function show(fresh) {
  const [old, next] = [document, fresh].map((page) => page.querySelector("main"));
  for (const details of next.querySelectorAll("details")) {
    details.open = choices.get(details.dataset.key) ?? details.open;
  }
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const heirs = focused ? alike(next, focused) : [];
  const heir = focused && (heirs[alike(old, focused).indexOf(focused)] ?? heirs.at(-1));
  const [left, top] = [scrollX, scrollY];
  old.replaceWith(next);
  fit();
  // Before it is stacked, the page is shorter, and the browser would scroll up.
  scrollTo(left, top);
  heir?.focus({ preventScroll: true });
  document.title = fresh.title;
}

async function refresh() {
  try {
    // A URL with a login in it cannot be fetched.
    const url = location.origin + location.pathname + location.search;
    const reply = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!fresh.querySelector("main[data-refresh-ms]")) throw new Error("another page");
    // Someone may be copying a command, but a forgotten selection must not freeze a wall.
    const isSelecting = !getSelection().isCollapsed && new Date() - refreshedAt < PATIENCE_MS;
    if (!isSelecting) {
      show(fresh);
      refreshedAt = new Date();
    }
    lost.hidden = true;
  } catch {
    lost.textContent = `Stale: kafkeel does not answer. This is the picture of ${refreshedAt.toLocaleString()}.`;
    lost.hidden = false;
    document.title = "STALE · kafkeel";
  }
  schedule();
}

function schedule() {
  setTimeout(refresh, Number(document.querySelector("main").dataset.refreshMs));
}

let fittedWidth = innerWidth;
addEventListener("resize", () => {
  // A phone also resizes as its address bar hides.
  if (innerWidth !== fittedWidth) fit();
  fittedWidth = innerWidth;
});
fit();
schedule();
