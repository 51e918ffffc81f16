version: 1
summary: The retrieved chunks are useful for the request, and the best come first.
required: [query, context]
sees: [history, query, context]
must_not_see: [response]
rules: [has_context]
scale: one_to_five
rubric: |
  How useful is the context for answering the request, and do its most useful chunks come first? Ignore whether the chunks are true.
  1 nothing in it bears on the request
  2 on the topic, but what is needed is missing
  3 what is needed is there, but at the end or buried in noise
  4 what is needed is there, near the top
  5 what is needed comes first, with little or no noise
