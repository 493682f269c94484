// Every page works without this. It adds keys, applies a filter as soon as it is picked, and marks what was found.

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("a")) target.click();
  else target.focus();
});

// Arrow keys go through a closed list one change at a time, so they wait for the button.
for (const list of document.querySelectorAll(".filters select, select[name=by]")) {
  let isByKey = false;
  list.onkeydown = () => { isByKey = true; };
  list.onpointerdown = () => { isByKey = false; };
  list.onchange = () => isByKey || list.form.requestSubmit();
}

for (const form of document.forms) {
  form.onformdata = ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  };
}

// A large run's rate comes after the page. One is read at a time, so leaving the page ends the work.
async function fillInRates() {
  const asked = new Set();
  let link;
  while ((link = [...document.querySelectorAll("[data-read]")].find((each) => !asked.has(each.href)))) {
    asked.add(link.href);
    link.textContent = "Working out its rate…";
    const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
    const focused = document.activeElement.closest("#runs a")?.href;
    document.querySelector("#runs").replaceWith(page.querySelector("#runs") ?? page.querySelector("main"));
    [...document.links].find((each) => each.href === focused)?.focus();
  }
}
fillInRates();

function markPhrase(phrase, within) {
  const pattern = new RegExp(phrase.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`), "giu");
  const found = new Highlight();
  const texts = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const match of texts.currentNode.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(texts.currentNode, match.index);
      range.setEnd(texts.currentNode, match.index + match[0].length);
      found.add(range);
    }
  }
  CSS.highlights.set("found", found);
}
const phrase = document.querySelector("[type=search]")?.value.trim();
if (phrase && CSS.highlights) markPhrase(phrase, document.querySelector("main"));

// So that Space and the arrow keys scroll the chosen item.
document.querySelector(".chosen .detail")?.focus({ preventScroll: true });

const line = document.querySelector(".line[aria-current]");
if (line) line.parentNode.scrollTop = line.offsetTop - line.parentNode.clientHeight / 2;
