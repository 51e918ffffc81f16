version: 1
summary: The answer means the same as the reference.
required: [query, response, ground_truth]
sees: [query, response, reference]
scale: one_to_five
rubric: |
  As answers to the request, do the response and the reference mean the same? Ignore wording, language and length.
  1 unrelated or opposite
  2 the same subject, but a different main answer, name or number
  3 the main answer agrees, and important details differ
  4 only minor details differ
  5 the same meaning
