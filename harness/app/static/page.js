"use strict";

const CAPTIONS = {
  question: "Question", context: "Records", reference: "Reference",
  answer: "Answer", answer_a: "First answer", answer_b: "Second answer",
};
const ENDINGS = {
  ship: "That decides it: the rate clears the bar.",
  hold: "That decides it: the rate is below the bar.",
  undecided: "That is all for now, and it does not decide yet.",
};
const KEYS = { yes: "y", no: "n", first: "1", second: "2", tie: "t" };

const byId = (id) => document.getElementById(id);
let state, answers, current, digits;
let busy = false;

// Every text goes in as textContent, so nothing that was graded can become markup.
function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

async function send(action, body = {}) {
  if (busy) return false;
  busy = true;
  try {
    const response = await fetch(action, {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(response.status === 507 ? await response.text() : response.statusText);
    show(await response.json());
    byId("problem").hidden = true;
  } catch (error) {
    byId("problem").textContent =
      `This step was not saved (${error.message}). Earlier ones are safe. ` +
      "If the command has stopped, run it again and open its new address.";
    byId("problem").hidden = false;
  }
  busy = false;
  return byId("problem").hidden;
}

function show(next) {
  state = next;
  const { item } = state;
  byId("who").textContent = `${state.run} · ${state.rater}`;
  const goesOn = state.is_open_ended && item; // its length is not known, and would give verdicts away
  Object.assign(byId("bar"), { max: state.total || 1, value: state.done, hidden: Boolean(goesOn) });
  byId("count").textContent = goesOn ? `${state.done} done` : `${state.done} of ${state.total}`;
  byId("undo").disabled = !state.can_undo;
  byId("work").hidden = !item;
  byId("end").hidden = Boolean(item);
  byId("end").textContent = `${ENDINGS[state.decision] ?? "That is the whole sample."} Press Enter to finish, or U to undo.`;
  if (!item) return;
  byId("texts").replaceChildren(...item.texts.map(([name, text]) => {
    const body = Object.assign(element("p", text), { dir: "auto" });
    return Object.assign(element("section", "", element("h2", CAPTIONS[name]), body), { className: name });
  }));
  byId("rules").replaceChildren(...state.rules.map((rule) => element("li", rule)));
  byId("rest").hidden = !state.questions.some(isYesOrNo);
  byId("note").value = item.note;
  answers = { ...item.answers };
  moveTo(Math.max(0, state.questions.findIndex((question) => !isAnswered(question))));
  scrollTo(0, 0);
}

const isYesOrNo = (question) => question.options[0][0] === "yes";
const isAnswered = (question) => question.id in answers;

function moveTo(index) {
  current = Math.min(Math.max(index, 0), state.questions.length - 1);
  digits = "";
  drawQuestions();
}

function drawQuestions() {
  byId("questions").replaceChildren(...state.questions.map((question, index) => {
    const buttons = question.options.map(([word, value]) => {
      const button = element("button", `${word} `, KEYS[word] ? element("kbd", KEYS[word].toUpperCase()) : "");
      button.setAttribute("aria-pressed", answers[question.id] === value);
      button.onclick = () => choose(index, value);
      return button;
    });
    const box = element("div", "", element("p", question.text), element("div", "", ...buttons));
    box.classList.toggle("current", index === current);
    return box;
  }));
  byId("questions").children[current].scrollIntoView({ block: "nearest" });
  byId("save").disabled = !state.questions.every(isAnswered);
}

function choose(index, value) {
  answers[state.questions[index].id] = value;
  moveTo(index + 1);
}

function typed(key) {
  const question = state.questions[current];
  const named = question.options.find(([word]) => KEYS[word] === key);
  if (named) return choose(current, named[1]);
  const words = question.options.map(([word]) => word);
  const number = words.some((word) => word.startsWith(digits + key)) ? digits + key : key;
  if (!/^[-\d]+$/.test(number)) return;
  // 1 may be the start of 10, so the question stays current until the number is certain.
  if (!words.some((word) => word !== number && word.startsWith(number))) {
    if (words.includes(number)) choose(current, Number(number));
    return;
  }
  digits = number;
  if (words.includes(number)) answers[question.id] = Number(number);
  drawQuestions();
}

const actions = {
  save: () => state.questions.every(isAnswered) && send("save", { row: state.item.row, answers, note: byId("note").value }),
  skip: () => send("save", { row: state.item.row, skip: true, note: byId("note").value }),
  undo: () => send("undo"),
  rest() {
    for (const question of state.questions.filter(isYesOrNo)) answers[question.id] ??= 1;
    const open = state.questions.findIndex((question) => !isAnswered(question));
    moveTo(open < 0 ? current : open);
  },
  async finish() {
    if (!await send("finish")) return;
    document.body.replaceChildren(Object.assign(element("p", "Your labels are saved. You can close this tab."), { id: "end" }));
    state = null;
  },
};

for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = (event) => { event.currentTarget.blur(); action(); };
}

addEventListener("keydown", (event) => {
  if (!state || busy || event.repeat || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target === byId("note")) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    event.preventDefault();
    return byId("note").blur();
  }
  if (event.target.tagName === "BUTTON" && (key === "enter" || key === " ")) return;
  const commands = !state.item ? { u: actions.undo, enter: actions.finish } : {
    enter: actions.save, s: actions.skip, u: actions.undo, a: actions.rest,
    m: () => byId("note").focus(),
    arrowup: () => moveTo(current - 1),
    arrowdown: () => moveTo(current + 1),
  };
  if (key in commands) {
    event.preventDefault();
    commands[key]();
  } else if (state.item) {
    typed(key);
  }
});

send("state");
