version: 1
summary: The user's goal was understood and served.
required: [query, response]
optional: [tool_definitions]
sees: [history, query, steps, response]
scale: one_to_five
rubric: |
  Work out what the user wants to achieve. How far does the response get them there?
  1 misreads or ignores the goal
  2 sees the goal, but gives almost nothing towards it
  3 serves part of it, or leaves the user real work to do
  4 serves it with a small gap, or asks for a detail that it cannot do without
  5 serves it fully
