// Keeps the instructor's page, and the projector's, up to date.
import { swap } from "./swap.js";

const PAUSE_MILLISECONDS = 3000;
const liveParts = [...document.querySelectorAll("[data-live]")];
const shown = new Map(liveParts.map((part) => [part, part.innerHTML]));

async function refresh() {
  let isCurrent = false;
  try {
    const text = await (await fetch(location.href)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const part of liveParts) {
      const html = page.getElementById(part.id).innerHTML;
      if (html !== shown.get(part)) swap(part, html);
      shown.set(part, html);
    }
    isCurrent = true;
  } catch {
    // The notice says so.
  }
  document.getElementById("notice").hidden = isCurrent;
  setTimeout(refresh, PAUSE_MILLISECONDS);
}

setTimeout(refresh, PAUSE_MILLISECONDS);
