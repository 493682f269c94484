// The labelling page by keyboard.
const WORD_GAP = 400; // milliseconds: letters that come closer together may be a word

function typeDigit(key) {
  const words = state.item.questions[current].options.map(([word]) => word);
  const number = digits + key;
  const longer = words.some((word) => word !== number && word.startsWith(number));
  if (!longer && !words.includes(number)) {
    if (!digits) return;
    endNumber();
    return press(key);
  }
  const index = current;
  if (words.includes(number)) choose(index, Number(number));
  if (longer) { // 1 may be the start of 10, so the question stays current
    moveTo(index);
    digits = number;
  }
}

// A key that does not continue the number is for the next question, if the number was whole.
function endNumber() {
  const isWhole = state.item.questions[current].options.some(([word]) => word === digits);
  moveTo(isWhole ? current + 1 : current);
}

function commandFor(key) {
  const anywhere = { u: actions.undo, arrowleft: actions.back, arrowright: actions.next };
  if (!state.item) return { ...anywhere, enter: actions.finish }[key];
  const named = state.item.questions[current].options.find(([word]) => KEYS[word] === key);
  if (named) return () => choose(current, named[1]);
  if (/^[-\d]$/.test(key)) return () => typeDigit(key);
  return {
    ...anywhere, enter: actions.save, s: actions.skip, a: actions.rest,
    m: () => note.focus(),
    arrowup: () => moveTo(current - 1),
    arrowdown: () => moveTo(current + 1),
  }[key];
}

const press = (key) => commandFor(key)?.();
const isLetter = (key) => /^\p{L}$/u.test(key);

// Someone may begin a note without M. A letter that is no command shows that the letters just
// before it were none either, so their answers are taken back and they go into the note.
let lastLetterAt = 0;

async function onKey(key, at) {
  if (!state) return;
  if (document.activeElement === note) {
    return key === "Enter" ? note.blur() : key.length === 1 && addToNote(key);
  }
  if (key === " ") return addSpace(at);
  const command = key.toLowerCase();
  if (!state.item || !isLetter(key)) {
    word = null;
    return press(command);
  }
  if (digits) endNumber();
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

// "A" is a command and a word, so only what follows its space tells which was meant.
function addSpace(at) {
  if (word && at - word.at <= WORD_GAP) Object.assign(word, { text: `${word.text} `, at });
}

function addToNote(text) {
  note.value += text;
  keepDraft();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!state || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isListing()) return key === "Escape" && inTurn(actions.list);
  if (target === note && !isBusy) {
    if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    return note.blur();
  }
  const isArrow = key.startsWith("Arrow");
  if (target.matches("button, summary") && (key === "Enter" || key === " ")) return;
  if (target.matches("[tabindex]") && isArrow) return; // the records scroll
  if (key === " " && !isBusy) return addSpace(event.timeStamp); // and the page scrolls
  if (key.length > 1 && key !== "Enter" && !isArrow) return;
  event.preventDefault();
  if (event.repeat) return;
  if (isLetter(key)) lastLetterAt = event.timeStamp;
  inTurn(() => onKey(key, event.timeStamp));
});

inTurn(async () => show(await send("state")));
