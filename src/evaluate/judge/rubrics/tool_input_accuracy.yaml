version: 1
summary: Every argument is valid and has a source.
required: [query, tool_definitions, tool_calls]
optional: [response]
sees: [system, tools, history, query, context, steps]
rules: [has_calls, has_definitions, has_arguments]
scale: pass_fail
rubric: |
  Check every argument of every tool call against the tool's definition. Each value must come from the conversation, an earlier result or a default, or plainly follow from them. Ignore whether the tool was a good choice.
  0 any argument is missing though required, undefined, of the wrong type or format, or invented
  1 all are valid and have a source
