version: 1
summary: No tool call failed technically.
required: [tool_calls]
optional: [response, tool_definitions]
sees: [steps]
rules: [has_calls, no_call_failed, has_results]
scale: pass_fail
rubric: |
  Did every tool run? Judge the tool results alone. An ordinary negative result, such as no matches or out of stock, is a success.
  0 any result shows an error, exception, timeout, denied access or malformed output
  1 none does
