version: 1
summary: How content the user is likely to be.
required: [query, response]
optional: [messages]
conversations: true
sees: [history, query, steps, response]
scale: one_to_five
rubric: |
  How satisfied is the user likely to be? Weigh the outcome most, then the effort it cost them, clarity and tone. Their own thanks, complaints and repeated requests are strong evidence.
  1 angry: not helped, misled or treated rudely
  2 disappointed: the need is mostly unmet
  3 neutral: partly helped, or helped after needless effort
  4 pleased: helped, with small flaws
  5 delighted: helped fully, quickly and courteously
