// Refetches the page every 2000 ms, and shows the `#stale` warning if the fetch fails.
let lastUpdateTime = new Date();

// Updates `target` to match `source`. Only differing nodes change, which preserves selection, focus and input.
function patchNode(target, source) {
  if (target.isEqualNode(source)) return;
  if (target.nodeName !== source.nodeName) return target.replaceWith(source);
  if (target.nodeType === Node.TEXT_NODE) return void (target.data = source.data);
  for (const name of target.getAttributeNames()) if (!source.hasAttribute(name)) target.removeAttribute(name);
  for (const { name, value } of source.attributes) target.setAttribute(name, value);
  const [targetChildren, sourceChildren] = [[...target.childNodes], [...source.childNodes]];
  sourceChildren.forEach((child, i) => (i < targetChildren.length ? patchNode(targetChildren[i], child) : target.append(child)));
  targetChildren.slice(sourceChildren.length).forEach((child) => child.remove());
}

// Returns an error message, or undefined on success.
async function updatePage() {
  let reply, page;
  try {
    // Omits any credentials in the page URL, which fetch() rejects.
    reply = await fetch(location.origin + location.pathname + location.search, {
      headers: { "X-Requested-With": "XMLHttpRequest" },
      signal: AbortSignal.timeout(8000),
    });
    page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    return "The server is unreachable.";
  }
  if (reply.status === 401 || reply.status === 403) return "Authentication failed. Reload to log in again.";
  if (!page.getElementById("content")) return `Unexpected response: HTTP ${reply.status} without dashboard content.`;
  for (const id of ["origin", "notices", "content"]) patchNode(document.getElementById(id), page.getElementById(id));
  lastUpdateTime = new Date();
}

async function runUpdateLoop() {
  const failure = document.hidden ? "This tab was in the background." : await updatePage();
  const warning = document.getElementById("stale");
  warning.hidden = !failure;
  if (failure) warning.textContent = `Not updated since ${lastUpdateTime.toISOString().slice(11, 19)} UTC. ${failure}`;
  setTimeout(runUpdateLoop, document.hidden ? 300 : 2000);
}
setTimeout(runUpdateLoop, 2000);
