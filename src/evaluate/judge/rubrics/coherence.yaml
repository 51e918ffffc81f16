version: 1
summary: The ideas connect in a sensible order.
required: [query, response]
conversations: true
sees: [history, query, response]
scale: one_to_five
not_applicable:
  conversation: the user's own messages are so disjointed that no reply could follow them
rubric: |
  Do the response's ideas follow from the request and from each other? Ignore truth and grammar. A short direct answer can score 5.
  1 unconnected words or fragments
  2 jumps between ideas or contradicts itself
  3 can be followed, with gaps or an odd order
  4 logical order, clear links
  5 each part leads to the next, with nothing out of place
