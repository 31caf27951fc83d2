// The waiting requests, over every page and in the tab's title.

import { byId, coalesced, patch, toast } from "./dom.js";
import { mainOf, on, request } from "./server.js";

// A card that has just come up cannot be answered, or a click or key meant for another would land on it.
const SETTLE_MS = 400;
const SAID = {
  deny: "Denied. Nothing was sent.",
  allow_always: "Allowed for 30 days.",
  allow_domain: "Everyone at that domain is allowed for 30 days.",
  allow_once: "Allowed once.",
  minimize: "Only smaller forms of what you were asked about may go.",
  false_alarm: "Released. The call is judged afresh.",
  new_chat: "The injection is forgotten. The call is judged afresh.",
  not_private: "It is no longer treated as private. The call is judged afresh.",
};
const box = byId("requests");
const deadlines = new Map();
let [count, title, settled, typedAt] = [0, "Sayso", null, -Infinity];

const cards = () => [...box.querySelectorAll(".card")];
const openCard = () => box.querySelector(".card[open]");

export const load = coalesced(async () => {
  const fresh = await mainOf(await request("/dashboard/requests"));
  const [known, hadFocus] = [new Set(deadlines.keys()), box.contains(document.activeElement)];
  count = Number(fresh.dataset.count);
  patch(box, fresh);
  if (!count) box.replaceChildren();
  deadlines.clear();
  for (const card of cards()) deadlines.set(card.id, Date.now() + card.dataset.seconds * 1000);
  const news = cards().find((card) => !known.has(card.id));
  if (news) {
    shut(false);
    byId("spoken").textContent = `A request waits: ${news.querySelector(".ask").textContent} Alt R goes to it.`;
  }
  if (!count) byId("spoken").textContent = "";
  if (count && !openCard()) cards()[0].open = true;
  if (hadFocus && !box.contains(document.activeElement)) {
    (openCard()?.querySelector("summary") ?? byId("main")).focus({ preventScroll: true });
  }
  arm();
  tick();
  entitle();
});

export function forget() {
  box.replaceChildren();
  [count, title] = [0, "Sign in · Sayso"];
  entitle();
}

function shut(isShut) {
  box.classList.toggle("shut", isShut);
  if (isShut) settled = null;
  arm();
}

function arm() {
  const card = box.matches(".shut") ? null : openCard();
  if (card && settled?.id !== card.id) {
    const own = (settled = { id: card.id, isReady: false });
    setTimeout(() => {
      own.isReady = true;
      arm();
    }, SETTLE_MS);
  }
  byId("later")?.setAttribute("aria-expanded", !box.matches(".shut"));
  for (const button of box.querySelectorAll("[data-answer]")) {
    button.ariaDisabled = String(!(card?.contains(button) && settled.isReady));
  }
}

async function answer(button) {
  const [card, decision] = [button.closest(".card"), button.dataset.answer];
  if (button.ariaDisabled === "true") return;
  settled = null;
  arm();
  try {
    const body = { decision, tokens: button.dataset.token?.split(" "), also: button.dataset.also?.split(" ") };
    const said = await (await request(`/api/consent/${card.id}`, { method: "POST", body })).json();
    const repeat = "held" in card.dataset || decision === "deny" ? "" : " Tell the agent to repeat the call.";
    toast(said.ok ? SAID[decision] + repeat : said.error, !said.ok);
  } catch (error) {
    toast(error.message, true);
  }
  load();
}

function tick() {
  for (const card of cards()) {
    const seconds = Math.max(0, Math.round((deadlines.get(card.id) - Date.now()) / 1000));
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    card.querySelector(".left").textContent = `${seconds < 3600 ? clock : `${Math.floor(seconds / 3600)} h`} left`;
  }
}

function entitle() {
  document.title = count ? `(${count}) Waiting for you · ${title}` : title;
}

box.addEventListener("toggle", arm, true);
box.addEventListener("click", ({ target }) => {
  if (target.closest("#later")) shut(!box.matches(".shut"));
  if (target.closest(".card[open] > summary")) settled = null;
  if (target.closest("[data-answer]")) answer(target.closest("[data-answer]"));
});

document.addEventListener("keydown", (event) => {
  if (event.altKey && event.code === "KeyR" && count) {
    event.preventDefault();
    shut(false);
    (openCard() ?? cards()[0]).querySelector("summary").focus();
  }
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || byId("confirm").open) return;
  if (event.key === "Escape" && count && !byId("sheet").open) return shut(true);
  // A letter in the middle of a word is typing that has lost its field, not an answer.
  const isTyping = event.target.matches("input, textarea, select") || event.timeStamp - typedAt < SETTLE_MS;
  if (event.key?.length === 1) typedAt = event.timeStamp;
  if (isTyping || localStorage.getItem("keys") === "off" || !/^[a-z]$/i.test(event.key)) return;
  openCard()?.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
});

on("event", ({ type }) => type.startsWith("consent.") && load());
on("line", (isLive) => isLive && load());
on("page", (name) => {
  title = name;
  entitle();
});
setInterval(() => {
  tick();
  // No event tells that a hold has run out, or that the waiting process has died.
  const isOver = [...deadlines.values()].some((deadline) => deadline < Date.now());
  if (isOver || box.querySelector("[data-held]")) load();
}, 1000);
