// Replacing the page's content in place, and doing so when the daemon says that it has changed.
import { say } from "./pages.js";
import { ask, isPage, parse } from "./requests.js";

const RETRY_MS = 3000, RUNNING_MS = 1000;
const main = () => document.getElementById("main");
let loading = null;

export async function load(url) {
  loading?.abort();
  const own = (loading = new AbortController());
  try {
    const response = await ask(url, { signal: own.signal });
    const page = await parse(response), fresh = page.getElementById("main");
    if (fresh && isPage(response)) {
      const branch = page.getElementById("on-branch");
      if (branch) document.getElementById("on-branch")?.replaceWith(branch);
      swap(fresh);
    }
    if (response.status === 401) say("Signed out");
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
  keepWaiting(old.querySelector("#waiting"), fresh.querySelector("#waiting"));
  const log = old.querySelector("#log .scroll");
  const logTop = log && log.scrollTop + log.clientHeight < log.scrollHeight - 30 ? log.scrollTop : null;
  old.replaceWith(fresh);
  showLog(logTop);
  for (const [id, state] of open) document.getElementById(id)?.toggleAttribute("open", state);
  fresh.querySelectorAll(".scroll").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
  const again = typing ? active : link ? [...fresh.querySelectorAll("a")].find((a) => a.getAttribute("href") === link) : document.getElementById(place);
  again?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("swapped"));
  follow();
}

// A command that a person may be reading is never replaced under its button.
function keepWaiting(old, fresh) {
  if (!old?.dataset.held || !fresh?.dataset.held || old.dataset.held === fresh.dataset.held) return;
  const still = fresh.dataset.held.split(" ");
  for (const card of old.querySelectorAll(".held")) {
    if (still.includes(card.dataset.id)) continue;
    for (const button of card.querySelectorAll("button")) button.disabled = true;
    card.querySelector("[data-state]").textContent = "is no longer waiting";
  }
  old.querySelector(".notice").hidden = false;
  fresh.replaceWith(old);
}

// A log stays at its end, unless the reader has left it or has asked for other lines.
function showLog(top) {
  const log = document.querySelector("#log .scroll");
  if (log) log.scrollTop = top ?? (/[?&](from|q)=/.test(location.search) ? 0 : log.scrollHeight);
}

function follow() {
  const rest = document.querySelector("[data-then]");
  if (rest) load(rest.dataset.then);
}

let stream = null, behind = false;

async function catchUp() {
  // A form that is half filled in is not thrown away; the next check comes back to it.
  if (!behind || loading || main().querySelector("form[method=post].edited")) return;
  behind = false;
  await load(location.href);
}

// An EventSource cannot send a header.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n\n");
    rest = whole.pop();
    for (const [, name, data] of whole.join("\n").matchAll(/^event: (.*)\ndata: (.*)$/gm)) yield [name, JSON.parse(data)];
  }
}

async function listen() {
  stream?.abort();
  if (!main().dataset.events) return;
  if (document.hidden) return say("Paused");
  const { signal } = (stream = new AbortController());
  try {
    const response = await ask(main().dataset.events, { signal });
    if (response.status === 401) return say("Signed out");
    for await (const [name, data] of events(response)) {
      say(name === "dashboard-error" ? "Retrying" : "Live");
      if (data.revision) behind = data.revision !== main().dataset.revision;
      catchUp();
    }
  } catch {
    // The daemon has gone, or the page has stopped listening.
  }
  if (signal.aborted) return;
  say("Offline");
  setTimeout(() => signal.aborted || listen(), RETRY_MS);
}

document.addEventListener("visibilitychange", listen);
document.addEventListener("input", (event) => event.target.form?.classList.add("edited"));
document.addEventListener("swapped", () => setTimeout(catchUp));
addEventListener("pagehide", () => stream?.abort());
addEventListener("pageshow", (event) => event.persisted && listen());
setInterval(() => document.hidden || loading || !main().querySelector("[data-running]") || load(location.href), RUNNING_MS);
listen();
follow();
showLog(null);
