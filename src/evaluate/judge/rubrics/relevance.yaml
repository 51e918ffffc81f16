version: 1
summary: The answer addresses what was asked.
required: [query, response]
sees: [history, query, response]
scale: one_to_five
rubric: |
  Does the response answer what the user asked, read in the light of the history? Ignore style and length.
  1 off topic
  2 on the topic, but gives nothing that was asked for
  3 answers part of it, or only vaguely
  4 answers all of it, or asks a question that it truly needs answered first
  5 answers all of it and adds insight that helps
