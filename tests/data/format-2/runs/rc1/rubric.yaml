name: support
version: '1.0'
questions:
- id: right
  text: Is the answer right?
- id: kind
  text: Is it polite?
