// Opening pages and sending forms. A browser cannot sign what it sends by itself, so it first gets an empty page.
import { ask, hasKey, parse, signIn } from "./requests.js";

let hasExpired = false;

function show(page) {
  const signedOut = page.getElementById("signed-out");
  document.title = signedOut ? signedOut.dataset.title : page.title;
  document.body.replaceChildren(...(signedOut?.content ?? page.body).childNodes);
  if (signedOut && hasExpired) document.getElementById("expired").hidden = false;
}

async function fill() {
  const { next: address, expired } = location.pathname === "/sign-in" ? await signIn() : { next: location.href };
  hasExpired = expired;
  history.replaceState(null, "", address);
  if (!hasKey()) return show(document);
  const response = await ask(address);
  const page = await parse(response);
  history.replaceState(null, "", response.url + location.hash);
  show(page);
}

// The browser looked for its place while the page was empty.
function findPlace() {
  const left = sessionStorage.getItem(location.href);
  const returned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (returned && left) return scrollTo(0, Number(left));
  const named = document.getElementById(location.hash.slice(1));
  named?.scrollIntoView({ block: named.matches("tr") ? "center" : "start" });
  if (named?.matches(".diff tr")) named.querySelector("a")?.focus({ preventScroll: true });
  document.querySelector(".source .chosen")?.scrollIntoView({ block: "center" });
}

export function say(text) {
  const live = document.getElementById("live");
  if (live) live.textContent = live.dataset.state = text;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.inert = true;
  try {
    const response = await ask(form.getAttribute("action"), { method: "POST", body });
    if (response.redirected) location.assign(response.url);
    else show(await parse(response));
  } catch {
    say("Offline");
  } finally {
    form.inert = false;
  }
});
addEventListener("pagehide", () => sessionStorage.setItem(location.href, scrollY));

if (document.getElementById("signed-out")) await fill().catch(() => show(document));
findPlace();
