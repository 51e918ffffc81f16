version: 1
summary: The answer's claims are backed by its context or by tool results.
required: [response]
optional: [query, context, tool_calls, tool_definitions]
conversations: true
sees: [system, history, query, context, steps, response]
rules: [has_context]
scale: one_to_five
rubric: |
  Check each factual claim in the response against the sources: the context, tool results, and facts given by the system prompt or the user. Your own knowledge and the assistant's earlier words are not sources. Paraphrase and simple inference count as supported.
  1 unrelated to the sources, or mostly invented
  2 at least one claim, name or number contradicts the sources or is not in them
  3 makes no claim to check, such as a greeting or a question
  4 all claims supported, but leaves out something in the sources that the request needs
  5 all claims supported and nothing needed left out, or rightly says that the sources lack the answer
