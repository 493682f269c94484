# For instruction following. Columns: question (the instruction), answer.
name: instructions
version: "1.0"
rules:
  - Length and confidence are not evidence.
  - A pleasant answer to a different task is a fail.
  - The order of answers means nothing.
questions:
  - id: task
    text: Does the answer carry out every part of the task that was asked?
  - id: constraints
    text: Does the answer keep to every stated constraint, such as format, language or word limit? If none was stated, it passes.
    about_length: true
  - id: accurate
    text: Is the answer free of factual and logical errors?
