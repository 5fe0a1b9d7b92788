// Keeps the page up to date by fetching it again. Only what has changed is touched, so the focus, a selection, the
// scroll position and open folds all stay as they are.
"use strict";

const INTERVAL_MS = 3000;
let lastSeen = "";

// Nodes with the same key are the same thing, wherever they now stand among their siblings.
const keyOf = (node) => [node.nodeName, node.id, node.dataset?.key, node.classList?.[0]].join(" ");
const holdsFocus = (node) => node.contains(document.activeElement);

function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || shown.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
  updateChildren(shown, fresh);
}

// A node that moves loses the focus, so those that stay are never moved: the rest come and go around them.
function updateChildren(shown, fresh) {
  const old = [...shown.childNodes];
  let next = 0;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match < old.length && keyOf(old[match]) !== keyOf(child) && !holdsFocus(old[match])) match++;
    if (match < old.length && keyOf(old[match]) === keyOf(child)) {
      old.slice(next, match).forEach((gone) => gone.remove());
      update(old[match], child);
      next = match + 1;
    } else {
      shown.insertBefore(child, old[next] ?? null);
    }
  }
  for (const gone of old.slice(next)) {
    // A row that has dropped off its list stays until the focus has left it, unless it would go on saying that it waits.
    if (gone.nodeName === "LI" && holdsFocus(gone) && !gone.hasAttribute("data-open")) lastSeen = "";
    else gone.remove();
  }
}

// Returns why the page could not be brought up to date, if so.
async function refresh() {
  // An address that holds a login cannot be fetched.
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(10000) });
  if (response.status === 401) return "The server no longer accepts your token. Reload the page to log in again.";
  const text = await response.text();
  if (text === lastSeen) return "";
  const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
  if (!fresh) return `The server answered ${response.status}, so this may be out of date.`;
  lastSeen = text;
  update(document.querySelector("main"), fresh);
  return "";
}

async function keepFresh() {
  if (!document.hidden) {
    const notice = document.getElementById("offline");
    const words = await refresh().catch(() => "The server is not answering, so this may be out of date.");
    if (notice.textContent !== words) notice.textContent = words;
    notice.hidden = !words;
  }
  setTimeout(keepFresh, INTERVAL_MS);
}

setTimeout(keepFresh, INTERVAL_MS);
