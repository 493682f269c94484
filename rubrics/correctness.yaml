# For answers with a known good answer. Columns: question, reference, answer.
name: correctness
version: "1.0"
rules:
  - Length and confidence are not evidence.
  - Wording may differ from the reference. Meaning may not.
  - Where the reference lists alternatives, matching one of them is enough.
  - The order of answers means nothing.
questions:
  - id: correct
    text: Does the answer give the same answer to the question as the reference?
