version: 1
summary: Tool results were used faithfully.
required: [query, response, tool_definitions]
optional: [tool_calls]
sees: [history, query, steps, response]
rules: [has_results]
scale: pass_fail
rubric: |
  Compare each tool result with how the response and later calls use it. Rounding, rewording and leaving out irrelevant fields are fine.
  0 a value is misquoted, a result is invented, an error is passed off as success, or a result that the request needs is ignored
  1 the results are used faithfully
