// Keeps the instructor's page, and the projector's, up to date.
import { swap } from "./swap.js";

const main = document.querySelector("main");
let shown = main.innerHTML;

async function refresh() {
  let isCurrent = false;
  try {
    const text = await (await fetch(location.href)).text();
    const html = new DOMParser().parseFromString(text, "text/html").querySelector("main").innerHTML;
    if (html !== shown) swap(main, html);
    shown = html;
    isCurrent = true;
  } catch {
    // The notice says so.
  }
  document.getElementById("notice").hidden = isCurrent;
  setTimeout(refresh, 3000);
}

setTimeout(refresh, 3000);
