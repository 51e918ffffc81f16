version: 1
summary: The right tools were called with the right arguments, without waste.
required: [query, tool_definitions, tool_calls]
optional: [response]
sees: [system, tools, history, query, steps]
rules: [has_calls, has_definitions, calls_are_defined]
scale: one_to_five
rubric: |
  Taken together, were the tool calls the right ones for the request, with arguments that fit the definitions and come from the conversation or earlier results?
  1 the calls have nothing to do with the request
  2 a needed call is missing, or an argument is wrong or invented and was never corrected
  3 the needed calls were made correctly, along with needless or duplicate ones
  4 right, after retrying or correcting a failed call
  5 exactly the needed calls, right the first time
