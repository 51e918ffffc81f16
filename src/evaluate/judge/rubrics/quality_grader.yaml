version: 1
summary: The request was answered, relevantly and completely, and in line with any context.
required: [query, response]
optional: [context]
sees: [history, query, context, response]
scale: pass_fail
not_applicable:
  turn: the exchange is only greetings or thanks
rubric: |
  Check in order: the response attempts an answer rather than abstaining; it is about what was asked; it covers the main part of the request. If there is a context, also: its claims are supported by the context, and it uses what the context offers for the request.
  0 any check fails
  1 all hold
