version: 1
summary: The five tool judges in one verdict; passes when all that apply do.
required: [query, response, tool_definitions]
optional: [messages, tool_calls]
conversations: true
scale: pass_fail
parts: [tool_call_accuracy, tool_selection, tool_input_accuracy, tool_output_utilization, tool_call_success]
