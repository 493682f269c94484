name: retrieval
version: '1.0'
rules:
- Length and confidence are not evidence.
- A number is right only if it is in the records.
- Leaving out a caveat that the records carry is a fail.
- The order of answers means nothing.
questions:
- id: relevant
  text: Does the answer address the question that was asked?
- id: grounded
  text: Is every claim in the answer supported by the records?
- id: numbers
  text: Does every number in the answer appear in the records? An answer without numbers passes.
- id: caveats
  text: Does the answer keep every caveat that the records attach to it? If the records carry none, it
    passes.
- id: complete
  text: Does the answer give what the records offer on each part of the question?
