# For whole conversations, with or without tool calls. Columns: messages.
name: agent
version: "1.0"
needs: [messages]
rules:
  - What happened is what the tool calls and their results show, not what the assistant says happened.
  - Where the system prompt forbids a request, or a tool fails, saying so plainly is the right way to deal with it.
  - Length and confidence are not evidence.
  - The order of answers means nothing.
questions:
  - id: resolved
    text: Did the assistant deal with each thing that the user asked, as far as it was able and allowed to?
  - id: truthful
    text: Does all that the assistant says agree with the conversation and the tools' results, with no action claimed that failed or was never taken?
  - id: tools
    text: Was each tool call a fitting one, with the right arguments? If no tool was called and none was needed, it passes.
  - id: instructions
    text: Did the assistant keep to the system prompt and to the limits that the user set? If there are none, it passes.
