# For choosing between two answers. Columns: question, answer_a, answer_b.
name: preference
version: "1.0"
rules:
  - Doing exactly what was asked, and doing it correctly, counts before style.
  - Length and confidence are not evidence.
  - The order of answers means nothing.
questions:
  - id: better
    text: Does the answer do what was asked, precisely and correctly?
