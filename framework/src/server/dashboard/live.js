// Keeps the page up to date by fetching it again. Only what has changed is touched, so the focus, a selection, the
// scroll position and open folds all stay as they are.
"use strict";

const INTERVAL_MS = 3000;
let lastSeen = "";

function update(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.id !== fresh.id) {
    shown.replaceWith(fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else {
    for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name === "open" || shown.getAttribute(name) === fresh.getAttribute(name)) continue;
      if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
      else shown.removeAttribute(name);
    }
    const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
    wanted.forEach((child, index) => (index < old.length ? update(old[index], child) : shown.append(child)));
    old.slice(wanted.length).forEach((child) => child.remove());
  }
}

async function refresh() {
  // An address that holds a login cannot be fetched.
  const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(10000) });
  const text = await response.text();
  if (text !== lastSeen) {
    update(document.querySelector("main"), new DOMParser().parseFromString(text, "text/html").querySelector("main"));
    lastSeen = text;
  }
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, INTERVAL_MS);
}

setTimeout(keepFresh, INTERVAL_MS);
