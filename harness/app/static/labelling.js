const ENDINGS = {
  ship: "That decides it: the rate clears the bar.",
  hold: "That decides it: the rate is below the bar.",
  undecided: "That is all for now, and it does not decide yet.",
};
const KEYS = { yes: "y", no: "n", first: "1", second: "2", tie: "t", "n/a": "x" };
const WORD_GAP = 400; // milliseconds: letters that come closer together may be a word

const byId = (id) => document.getElementById(id);
const note = byId("note");
// This tab's own, and kept over a reload: the steps that it can undo, and unsaved work by row.
const tab = JSON.parse(sessionStorage.getItem(location.pathname)) ?? { steps: [], drafts: {} };
let state, draft, current, digits;
let wasWarned = false;

function remember() {
  sessionStorage.setItem(location.pathname, JSON.stringify(tab));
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

function warn(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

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
    warn(`This step was not saved (${error.message}). Earlier ones are safe. ` +
      "If the command has stopped, run it again and open its new address.");
  }
  isBusy = false;
}

async function send(action, body = {}) {
  byId("work").setAttribute("aria-busy", true);
  try {
    const response = await fetch(action, {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(response.status === 507 ? await response.text() : response.statusText);
    warn("");
    return await response.json();
  } finally {
    byId("work").setAttribute("aria-busy", false);
  }
}

async function store(step) {
  const next = await send("save", step);
  tab.steps.push(step);
  delete tab.drafts[step.row];
  remember();
  return next;
}

function show(next) {
  state = next;
  const { item } = state;
  const goesOn = state.is_open_ended && item; // its length is not known, and would give verdicts away
  Object.assign(byId("bar"), { max: state.total || 1, value: state.done, hidden: Boolean(goesOn) });
  byId("count").textContent = goesOn ? `${state.done} done` : `${state.done} of ${state.total}`;
  byId("undo").disabled = !tab.steps.length;
  byId("work").hidden = !item;
  byId("end").hidden = Boolean(item);
  byId("end").textContent = `${ENDINGS[state.decision] ?? "That is the whole sample."} Press Enter to finish, or U to undo.`;
  word = null;
  if (!item) return;
  byId("texts").innerHTML = item.html; // the server has escaped all that was graded
  byId("rest").hidden = !state.questions.some(passesWithYes);
  draft = tab.drafts[item.row] ?? { answers: { ...item.answers }, note: "" };
  draft.asked = state.questions.map((question) => question.id); // they differ from item to item
  note.value = draft.note;
  moveTo(Math.max(0, firstOpen()));
  scrollTo(0, 0);
}

const passesWithYes = (question) => question.options[0][0] === "yes" && !question.is_fault;
const isComplete = ({ answers, asked }) => asked.every((id) => id in answers);
const firstOpen = () => state.questions.findIndex((question) => !(question.id in draft.answers));

function moveTo(index) {
  current = Math.min(Math.max(index, 0), state.questions.length - 1);
  digits = "";
  drawQuestions();
}

function drawQuestions() {
  byId("questions").replaceChildren(...state.questions.map((question, index) => {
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
  draft.answers[state.questions[index].id] = value;
  keepDraft();
  moveTo(index + 1);
}

function typeDigit(key) {
  const words = state.questions[current].options.map(([word]) => word);
  const number = digits + key;
  const longer = words.some((word) => word !== number && word.startsWith(number));
  if (!longer && !words.includes(number)) {
    if (!digits) return;
    // The number before was whole, so this digit is for the next question.
    moveTo(words.includes(digits) ? current + 1 : current);
    return press(key);
  }
  const index = current;
  if (words.includes(number)) choose(index, Number(number));
  if (longer) { // 1 may be the start of 10, so the question stays current
    moveTo(index);
    digits = number;
  }
}

const actions = {
  async save() {
    if (state.item && isComplete(draft)) show(await store({ ...draft, row: state.item.row }));
  },
  async skip() {
    if (state.item) show(await store({ ...draft, row: state.item.row, skip: true }));
  },
  async undo() {
    if (!tab.steps.length) return;
    const { row, skip, ...undone } = tab.steps.at(-1);
    const next = await send("undo", { row, skip });
    tab.steps.pop();
    tab.drafts[row] = undone;
    remember();
    show(next);
  },
  rest() {
    for (const question of state.questions.filter(passesWithYes)) draft.answers[question.id] ??= 1;
    keepDraft();
    moveTo(firstOpen() < 0 ? current : firstOpen());
  },
  async finish() {
    for (const [row, each] of Object.entries(tab.drafts)) {
      if (isComplete(each)) show(await store({ ...each, row: Number(row) }));
    }
    const isBegun = (each) => each.note || Object.keys(each.answers).length;
    if (Object.values(tab.drafts).some(isBegun) && !wasWarned) {
      wasWarned = true;
      return warn("An item is only partly answered, and is not saved. Complete it, or press Finish again to leave it out.");
    }
    await send("finish");
    const text = wasWarned ? "Your labels are saved, without the unfinished item." : "Your labels are saved.";
    document.body.replaceChildren(Object.assign(element("p", `${text} You can close this tab.`), { id: "end" }));
    state = null;
  },
};

function commandFor(key) {
  if (!state.item) return { u: actions.undo, enter: actions.finish }[key];
  const named = state.questions[current].options.find(([word]) => KEYS[word] === key);
  if (named) return () => choose(current, named[1]);
  if (/^[-\d]$/.test(key)) return () => typeDigit(key);
  return {
    enter: actions.save, s: actions.skip, u: actions.undo, a: actions.rest,
    m: () => note.focus(),
    arrowup: () => moveTo(current - 1),
    arrowdown: () => moveTo(current + 1),
  }[key];
}

const press = (key) => commandFor(key)?.();
const isLetter = (key) => /^\p{L}$/u.test(key);

// Someone may begin a note without M. A letter that is no command shows that the letters just
// before it were none either, so their answers are taken back and they go into the note.
let word = null;
let lastLetterAt = 0;

async function onKey(key, at) {
  if (!state) return;
  if (document.activeElement === note) {
    return key === "Enter" ? note.blur() : key.length === 1 && addToNote(key);
  }
  const command = key.toLowerCase();
  if (!state.item || !isLetter(key)) {
    word = null;
    return press(command);
  }
  if (!word || at - word.at > WORD_GAP) word = { text: "", answers: { ...draft.answers }, current };
  Object.assign(word, { text: word.text + key, at });
  const leaves = command === "s" || command === "u";
  if (leaves) await new Promise((resolve) => setTimeout(resolve, at + WORD_GAP - performance.now()));
  const isInWord = leaves && (word.text.length > 1 || (lastLetterAt > at && lastLetterAt - at < WORD_GAP));
  if (commandFor(command) && !isInWord) return press(command);
  draft.answers = word.answers;
  moveTo(word.current);
  note.focus();
  addToNote(word.text);
  word = null;
}

function addToNote(text) {
  note.value += text;
  keepDraft();
}

for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = (event) => {
    event.currentTarget.blur();
    // The second click of a double-click would act on an item that nobody has seen.
    if (event.detail < 2 && (!isBusy || id === "finish")) inTurn(action);
  };
}
note.oninput = keepDraft;

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!state || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === note && !isBusy) {
    if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    return note.blur();
  }
  const isArrow = key === "ArrowUp" || key === "ArrowDown";
  if (target.matches("button, summary") && (key === "Enter" || key === " ")) return;
  if (target.matches("[tabindex]") && isArrow) return; // the records scroll
  if ((key === " " && !isBusy) || (key.length > 1 && key !== "Enter" && !isArrow)) return;
  event.preventDefault();
  if (event.repeat) return;
  if (isLetter(key)) lastLetterAt = event.timeStamp;
  inTurn(() => onKey(key, event.timeStamp));
});

inTurn(async () => show(await send("state")));
