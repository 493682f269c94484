// Every page works without this. It adds keys, and applies a filter as soon as it is picked.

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

const search = document.querySelector("[data-prepare]");
search?.addEventListener("focus", () => fetch(search.dataset.prepare), { once: true });

const line = document.querySelector(".line[aria-current]");
if (line) line.parentNode.scrollTop = line.offsetTop - line.parentNode.clientHeight / 2;
