// The tour's card, which stays while the pages change under it.

import { byId, toast } from "./dom.js";
import { go } from "./pages.js";
import { mainOf, on, request } from "./server.js";

const card = byId("tour");
let chapter = null;

export async function turnTo(number, { stay = false } = {}) {
  const fresh = number ? await mainOf(await request(`/dashboard/tour/${number}`)) : null;
  chapter = fresh?.dataset.page ? { ...fresh.dataset } : null;
  sessionStorage.setItem("chapter", chapter ? number : "");
  if (chapter && !stay) await visit();
  card.replaceChildren(...(chapter ? fresh.childNodes : []));
  fold();
  light();
  if (!stay) (card.querySelector("h2") ?? byId("main")).focus({ preventScroll: true });
}

async function visit() {
  if (location.pathname !== chapter.page || location.search) await go(chapter.page, { focus: false });
  byId("sheet").close();
  byId(chapter.spotlight)?.scrollIntoView({ block: "nearest" });
}

function light() {
  for (const lit of document.querySelectorAll(".spotlight")) lit.classList.remove("spotlight");
  if (location.pathname === chapter?.page) byId(chapter.spotlight)?.classList.add("spotlight");
}

function fold() {
  const isCompact = Boolean(localStorage.getItem("compact"));
  card.classList.toggle("compact", isCompact);
  byId("compact")?.setAttribute("aria-pressed", isCompact);
}

async function press(button) {
  const { presses, needs } = button.dataset;
  if ("chapter" in button.dataset) return turnTo(Number(button.dataset.chapter));
  if (button.id === "compact") {
    localStorage.setItem("compact", card.matches(".compact") ? "" : "yes");
    fold();
  }
  if (presses) {
    await visit();
    const control = [...byId("main").querySelectorAll(presses)].pop();
    if (control) control.click();
    else toast(needs);
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("button")) press(target.closest("button")).catch((error) => toast(error.message, true));
});
on("page", light);
