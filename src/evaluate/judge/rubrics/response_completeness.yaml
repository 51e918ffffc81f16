version: 1
summary: The answer covers the reference's statements.
required: [response, ground_truth]
sees: [response, reference]
scale: one_to_five
rubric: |
  Split the reference into its separate statements. How many does the response also make, in any wording? One that it gets wrong is missing. Extra content neither helps nor harms.
  1 none
  2 fewer than half
  3 about half
  4 most, including the main one
  5 all
