// Signing in, and signing requests. The key is in this origin's storage, which no page on another port can reach.
const bytes = (text) => new TextEncoder().encode(text);

export async function signIn() {
  const { key, next } = await (await fetch(location.href, { method: "POST" })).json();
  if (key) localStorage.setItem("key", key);
  return { next, expired: !key };
}

export const hasKey = () => Boolean(localStorage.getItem("key"));

// The key itself is never sent, and what is sent is good only until this daemon stops.
async function proof() {
  const [until, secret] = localStorage.getItem("key").split(".");
  const { instance_id } = await (await fetch("/health")).json();
  const key = await crypto.subtle.importKey("raw", bytes(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const seal = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(instance_id)));
  return `${until}.${Array.from(seal, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

export async function ask(url, options = {}) {
  const headers = { accept: "text/html" };
  if (hasKey()) headers["x-covledger-browser"] = await proof();
  return fetch(url, { ...options, headers, mode: "same-origin", credentials: "omit" });
}

export const isPage = (response) => response.headers.get("content-type")?.startsWith("text/html");

// An answer that is no page, such as the daemon's refusal, may quote the address. It is shown as text.
export async function parse(response) {
  const text = await response.text();
  const page = new DOMParser().parseFromString(isPage(response) ? text : '<main id="main" class="wrap"></main>', "text/html");
  if (!isPage(response)) page.getElementById("main").textContent = text;
  return page;
}
