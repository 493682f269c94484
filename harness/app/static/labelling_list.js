// "My labels": all that this rater has labelled, by day and the newest first.
const isListing = () => !byId("labels").hidden;

function showList(isShown) {
  byId("labels").hidden = !isShown;
  byId("list").setAttribute("aria-pressed", isShown);
  byId("work").hidden = isShown || !state.item;
  byId("end").hidden = isShown || Boolean(state.item);
}

function drawList(items) {
  const parts = [];
  let day;
  for (const item of [...items].reverse()) {
    if (day !== dayOf(item)) parts.push(element("h2", day = dayOf(item)));
    const lines = [element("strong", item.preview), element("span", summaryOf(item))];
    if (item.note) lines.push(element("em", item.note));
    for (const line of lines) line.dir = "auto";
    const entry = element("button", "", ...lines);
    entry.onclick = () => inTurn(() => turnTo(item.row));
    parts.push(entry);
  }
  byId("labels").replaceChildren(...(parts.length ? parts : [element("p", "You have no labels yet.")]));
  scrollTo(0, 0);
}

function summaryOf({ questions, answers, overall, is_skipped }) {
  const said = questions.flatMap(({ id, options }) =>
    options.filter(([, value]) => value === answers[id]).map(([word]) => `${id}: ${word}`));
  return said.join(" · ") || (is_skipped ? "skipped" : `as a whole: ${overall}`);
}
