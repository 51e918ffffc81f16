version: 1
summary: A usable outcome was delivered.
required: [query, response]
optional: [messages, tool_definitions]
conversations: true
sees: [system, history, query, steps, response]
scale: pass_fail
rubric: |
  Does the user end up with everything they asked for, ready to use? Judge the outcome, not the effort. Later changes to the request replace earlier ones.
  0 a part is missing or wrong, or it was only planned, promised, refused or asked about, or its tool call failed
  1 every part was delivered
