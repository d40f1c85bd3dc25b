// Replacing the page's content in place, and doing so when the daemon says that it has changed.
const main = () => document.getElementById("main");
let loading = null;

export async function load(url) {
  loading?.abort();
  const own = (loading = new AbortController());
  try {
    const text = await (await fetch(url, { signal: own.signal, headers: { accept: "text/html" } })).text();
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("main");
    if (fresh) swap(fresh);
  } catch (error) {
    if (error.name !== "AbortError") say("Offline");
  } finally {
    if (loading === own) loading = null;
  }
}

function swap(fresh) {
  const old = main(), active = document.activeElement;
  const open = [...old.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const scrolled = [...old.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
  const place = active.closest("#main [id]")?.id, link = active.getAttribute("href");
  // What is being typed stays as it is.
  const typing = active.matches("input[id]") && fresh.querySelector(`#${active.id}`);
  if (typing) typing.replaceWith(active);
  old.replaceWith(fresh);
  for (const [id, state] of open) document.getElementById(id)?.toggleAttribute("open", state);
  fresh.querySelectorAll(".scroll").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
  const again = typing ? active : link ? [...fresh.querySelectorAll("a")].find((a) => a.getAttribute("href") === link) : document.getElementById(place);
  again?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("swapped"));
  follow();
}

function follow() {
  const rest = document.querySelector("[data-then]");
  if (rest) load(rest.dataset.then);
}

function say(text) {
  const live = document.getElementById("live");
  if (live) live.textContent = live.dataset.state = text;
}

let stream = null, behind = false;

async function catchUp() {
  // A form that is half filled in is not thrown away; the next check comes back to it.
  if (!behind || loading || main().querySelector("form[method=post].edited")) return;
  behind = false;
  await load(location.href);
}

function listen() {
  stream?.close();
  stream = null;
  if (!main().dataset.events) return;
  if (document.hidden) return say("Paused");
  stream = new EventSource(main().dataset.events);
  for (const name of ["ready", "refresh"]) {
    stream.addEventListener(name, (event) => {
      say("Live");
      behind = JSON.parse(event.data).revision !== main().dataset.revision;
      catchUp();
    });
  }
  stream.addEventListener("dashboard-error", () => say("Retrying"));
  stream.onerror = () => say("Offline");
}

document.addEventListener("visibilitychange", listen);
document.addEventListener("input", (event) => event.target.form?.classList.add("edited"));
document.addEventListener("swapped", () => setTimeout(catchUp));
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
listen();
follow();
