version: 1
summary: The answer is grammatical and easy to read.
required: [response]
sees: [response]
scale: one_to_five
rubric: |
  How well is the response written, in its own language? Judge grammar, wording and readability only, not whether it is true or relevant. Code, JSON and lists are no fault.
  1 barely understandable
  2 frequent errors or repetition that make it hard to read
  3 clear, with some errors or clumsy wording
  4 correct and natural
  5 flawless, precise and easy to read
