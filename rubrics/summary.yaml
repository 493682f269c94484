# For summaries. Columns: context (the source text), answer (the summary).
name: summary
version: "1.0"
rules:
  - The records are the source text, and the answer is its summary.
  - Length and confidence are not evidence.
  - A number or a name is right only if it is in the source.
  - The order of answers means nothing.
questions:
  - id: faithful
    text: Is every statement in the summary supported by the source?
  - id: covers
    text: Does the summary include the main points of the source?
  - id: concise
    text: Is the summary free of repetition and filler?
    about_length: true
    required: false
  - id: clear
    text: How easy is the summary to follow, from confusing (1) to effortless (5)?
    scale: [1, 5]
    pass_at: 3
    required: false
