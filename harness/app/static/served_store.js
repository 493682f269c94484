// Where the labelling page keeps labels when `judge label` serves it: on disk, step by step.
const store = {
  name: location.pathname,
  advice: "If the command has stopped, run it again and open its new address.",
  ending: "Press Enter to finish",

  async ask(action, body) {
    const response = await fetch(action, {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(response.status === 507 ? await response.text() : response.statusText);
    return response.json();
  },

  async finish() {
    await this.ask("finish", {});
    return { message: "Your labels are saved. You can close this tab.", isClosed: true };
  },
};
