// The labelling page. `store` keeps the labels, through the server or in the browser.
const ENDINGS = {
  true: "That is enough labels to decide.",
  false: "That is all for now, and it does not decide yet.",
};
const KEYS = { yes: "y", no: "n", first: "1", second: "2", tie: "t", "n/a": "x" };

const byId = (id) => document.getElementById(id);
const note = byId("note");
// This tab's own, and kept over a reload: the steps that it can undo, and unsaved work by row.
const tab = ifAllowed(() => JSON.parse(sessionStorage.getItem(store.name))) ?? { steps: [], drafts: {} };
const canSkip = !byId("skip").disabled;
let state, draft, current, digits, word;
let wasWarned = false;

function ifAllowed(useStorage) {
  try {
    return useStorage();
  } catch {
    return null; // some browsers give a file no storage
  }
}

function remember() {
  ifAllowed(() => sessionStorage.setItem(store.name, JSON.stringify(tab)));
}

function keepDraft() {
  draft.note = note.value;
  tab.drafts[state.item.row] = draft;
  wasWarned = false;
  remember();
}

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

function say(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

const warn = (text) => say("problem", text);
const dayOf = (item) => new Date(item.at).toLocaleDateString("en-GB", { dateStyle: "long" });

// Keys and clicks take effect in the order given, each once the one before has been saved.
const waiting = [];
let isBusy = false;

async function inTurn(step) {
  waiting.push(step);
  if (isBusy) return;
  isBusy = true;
  try {
    while (waiting.length) await waiting.shift()();
  } catch (error) {
    waiting.length = 0; // they were meant for the next item
    warn(`This step was not saved (${error.message}). Earlier ones are safe. ${store.advice}`);
  }
  isBusy = false;
}

async function send(action, body = {}) {
  byId("work").setAttribute("aria-busy", true);
  try {
    const reply = await store.ask(action, body);
    warn(reply.warning ?? "");
    say("notice", "");
    return reply;
  } finally {
    byId("work").setAttribute("aria-busy", false);
  }
}

async function keep(step) {
  const next = await send("save", step);
  tab.steps.push(step);
  forget(step.row);
  return next;
}

function forget(row) {
  delete tab.drafts[row];
  remember();
}

function show(next) {
  state = next;
  const { item } = state;
  const goesOn = state.is_open_ended; // its length is not known, and would give verdicts away
  Object.assign(byId("bar"), { max: state.total || 1, value: state.done, hidden: Boolean(goesOn) });
  byId("count").textContent = goesOn ? `${state.done} done` : `${state.done} of ${state.total}`;
  byId("undo").disabled = !tab.steps.length;
  byId("back").disabled = place() === 0;
  byId("next").disabled = place() === state.labelled.length;
  byId("end").textContent = `${ENDINGS[state.is_decided] ?? "That is the whole sample."} ${store.ending}, or go back to correct a label.`;
  showList(false);
  word = null;
  if (!item) return;
  byId("texts").innerHTML = item.html; // Python has escaped all that was graded
  byId("rest").hidden = !item.questions.some(passesWithYes);
  byId("skip").hidden = !canSkip || isCorrection(item);
  say("earlier", earlierWork(item));
  draft = tab.drafts[item.row] ?? newDraft(item);
  note.value = draft.note;
  moveTo(Math.max(0, firstOpen()));
  scrollTo(0, 0);
}

function newDraft({ row, questions, answers, note, at, is_skipped }) {
  const asked = questions.map((question) => question.id);
  return { row, asked, answers: { ...answers }, note, before: { answers, note, at, is_skipped } };
}

function earlierWork(item) {
  if (!item.at) return "";
  if (item.is_skipped) return `You skipped this item on ${dayOf(item)}.`;
  const whole = item.overall && !Object.keys(item.answers).length ? ` as a whole (${item.overall})` : "";
  const how = item.is_open ? "" : " To correct it, change an answer and save.";
  return `You labelled this item${whole} on ${dayOf(item)}.${how}`;
}

// The pages are the items that this rater has worked on, and after them the next one to label.
function place() {
  const index = state.labelled.indexOf(state.item?.row);
  return index < 0 ? state.labelled.length : index;
}

async function turnTo(row) {
  const { item } = state;
  if (item && isCorrection(item)) {
    if (isChanged(draft) && !wasWarned) {
      wasWarned = true;
      return warn("Your change to this label is not saved. Save it, or leave again to keep the label as it was.");
    }
    forget(item.row);
  }
  wasWarned = false;
  show(await send("state", row === undefined ? {} : { row }));
}

const isCorrection = (item) => Boolean(item.at) && !item.is_skipped && !item.is_open;
const isChanged = ({ asked, answers, note, before }) => note !== before.note || asked.some((id) => answers[id] !== before.answers[id]);
const passesWithYes = (question) => question.options[0][0] === "yes" && !question.is_fault;
const isComplete = ({ answers, asked }) => asked.every((id) => id in answers);
const firstOpen = () => state.item.questions.findIndex((question) => !(question.id in draft.answers));

function moveTo(index) {
  current = Math.min(Math.max(index, 0), state.item.questions.length - 1);
  digits = "";
  drawQuestions();
}

function drawQuestions() {
  byId("questions").replaceChildren(...state.item.questions.map((question, index) => {
    const buttons = question.options.map(([word, value]) => {
      const button = element("button", `${word} `, KEYS[word] ? element("kbd", KEYS[word].toUpperCase()) : "");
      button.setAttribute("aria-pressed", draft.answers[question.id] === value);
      button.onclick = () => isBusy || choose(index, value);
      return button;
    });
    const text = Object.assign(element("p", question.text), { dir: "auto" });
    const box = element("div", "", text, element("div", "", ...buttons));
    box.classList.toggle("current", index === current);
    return box;
  }));
  byId("questions").children[current].scrollIntoView({ block: "nearest" });
  byId("save").disabled = !isComplete(draft);
}

function choose(index, value) {
  draft.answers[state.item.questions[index].id] = value;
  keepDraft();
  moveTo(index + 1);
}

const actions = {
  async save() {
    if (state.item && isComplete(draft)) show(await keep(draft));
  },
  async skip() {
    if (state.item && !byId("skip").hidden) show(await keep({ ...draft, skip: true }));
  },
  async undo() {
    if (!tab.steps.length) return;
    const { skip, ...undone } = tab.steps.at(-1);
    const next = await send("undo", undone);
    tab.steps.pop();
    if (!isCorrection(next.item)) tab.drafts[undone.row] = undone;
    remember();
    show(next);
  },
  back: () => place() > 0 && turnTo(state.labelled[place() - 1]),
  next: () => place() < state.labelled.length && turnTo(state.labelled[place() + 1]),
  async list() {
    if (!isListing()) drawList((await send("labelled")).items);
    showList(!isListing());
  },
  rest() {
    for (const question of state.item.questions.filter(passesWithYes)) draft.answers[question.id] ??= 1;
    keepDraft();
    moveTo(firstOpen() < 0 ? current : firstOpen());
  },
  async finish() {
    for (const each of Object.values(tab.drafts)) {
      if (isComplete(each)) show(await keep(each));
    }
    if (Object.values(tab.drafts).some(isChanged) && !wasWarned) {
      wasWarned = true;
      return warn(`An item is only partly answered, and is not saved. Complete it, or press ${byId("finish").textContent} again to leave it out.`);
    }
    const { message, isClosed } = await store.finish();
    const text = wasWarned ? `The unfinished item is left out. ${message}` : message;
    if (!isClosed) {
      warn("");
      return say("notice", text);
    }
    document.body.replaceChildren(Object.assign(element("p", text), { id: "end" }));
    state = null;
  },
};

for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = (event) => {
    event.currentTarget.blur();
    // The second click of a double-click would act on an item that nobody has seen.
    const onlyLooks = id === "back" || id === "next";
    if (onlyLooks || (event.detail < 2 && (!isBusy || id === "finish"))) inTurn(action);
  };
}
note.oninput = keepDraft;
