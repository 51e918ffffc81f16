version: 1
summary: The needed tools were chosen, and no others.
required: [query, tool_definitions, tool_calls]
optional: [response]
sees: [system, tools, history, query, steps]
rules: [has_calls, has_definitions]
scale: pass_fail
rubric: |
  Of the tools on offer, did the assistant choose those that the request needs? Ignore arguments and results. A tool whose result is already in the history is not needed again.
  0 a needed tool was not called, or an irrelevant or unlisted one was
  1 the needed tools and no others
