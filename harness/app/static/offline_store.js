// Where the labelling page keeps labels when it is a file: in the browser, until they are saved
// as a table for `judge label --import`. It answers the same requests as the server does.
const store = (() => {
  const file = JSON.parse(document.getElementById("items").textContent);
  const unkept = new Map(); // what the browser refused to keep
  const skippedNow = new Set(); // a skipped item comes again when the file is next opened
  let hasNewLabels = false;

  function keptFor(item) {
    try {
      return unkept.get(item.key) ?? JSON.parse(localStorage.getItem(item.key));
    } catch {
      return null;
    }
  }

  // An import goes by this time, so it never runs backwards, whatever the rater's clock does.
  function timeOfChange(item) {
    const earlier = [file.exported_at, item.labelled_at].filter(Boolean).map((time) => Date.parse(time) + 1);
    return new Date(Math.max(Date.now(), ...earlier)).toISOString();
  }

  function keep(item, said) {
    const label = { ...said, labelled_at: timeOfChange(item) };
    hasNewLabels = true;
    try {
      localStorage.setItem(item.key, JSON.stringify(label));
      unkept.delete(item.key);
    } catch {
      unkept.set(item.key, label);
    }
  }

  // Read afresh each time, since another tab may have labelled too.
  function items() {
    return file.items.map((item, row) => {
      const kept = keptFor(item);
      return { ...item, row, ...kept, is_open: !kept?.at || kept.is_skipped };
    });
  }

  const labelled = () => items().filter((item) => item.at).sort((a, b) => a.at.localeCompare(b.at));

  function state(row) {
    const all = items();
    const left = all.filter((item) => item.is_open && !skippedNow.has(item.row));
    const next = left.find((item) => !item.is_skipped) ?? left[0];
    return {
      done: all.length - left.length,
      total: all.length,
      labelled: labelled().map((item) => item.row).filter((each) => each !== next?.row),
      item: all[row] ?? next ?? null,
      warning: unkept.size ? "This browser does not keep your progress. Press Save file before you close it." : "",
    };
  }

  const steps = {
    state: ({ row }) => state(row),
    labelled: () => ({ items: labelled() }),
    save({ row, answers, note, skip }) {
      const item = items()[row];
      const at = item.at ?? new Date().toISOString();
      keep(item, skip ? { note, at, is_skipped: true } : { answers, note, at });
      if (skip) skippedNow.add(row);
      return state();
    },
    undo({ row, before }) {
      const item = items()[row];
      const { answers, note, is_skipped } = before;
      keep(item, before.at ? { answers, note, at: item.at, is_skipped } : {});
      skippedNow.delete(row);
      return state(row);
    },
  };

  function asRow({ id, check, answers, note, is_skipped, labelled_at }) {
    const cells = Object.entries(answers).map(([question, answer]) => [`human.${question}`, answer]);
    return { id, check, note, labelled_at, ...(is_skipped ? { skipped: true } : Object.fromEntries(cells)) };
  }

  addEventListener("beforeunload", (event) => unkept.size && hasNewLabels && event.preventDefault());

  return {
    name: file.name,
    advice: "Press Save file, and open this page again.",
    ending: "Press Enter to save your labels as a file",
    ask: async (action, body) => steps[action](body),

    async finish() {
      const rows = items().filter((item) => item.at).map(asRow);
      if (!rows.length) return { message: "There are no labels to save yet." };
      const table = new Blob([JSON.stringify(rows, null, 1)], { type: "application/json" });
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: file.saved_as });
      link.click();
      hasNewLabels = false;
      return { message: `Look for ${file.saved_as} among your downloads, and send it back. It holds ${rows.length} of the ${file.items.length} items. If you label more, save it again.` };
    },
  };
})();
