version: 1
summary: Six judges of the answer in one verdict; passes when all that apply do.
required: [query, response]
optional: [messages, context, tool_definitions]
conversations: true
scale: pass_fail
parts: [fluency, coherence, intent_resolution, task_adherence, groundedness, task_completion]
