"""A tool loop on the Responses API. The server keeps the history, so each request holds only what is new."""

import harness


async def run(client, step, tools, options):
    new_items = step["query"]
    if step.get("fileSearch"):
        options |= {
            "tools": [{"type": "file_search", "vector_store_ids": ["vs_notes"]}],
            "include": ["file_search_call.results"],
        }
    while True:
        response = client.responses.create(input=new_items, stream=step.get("stream", False), **options)
        if step.get("stream"):
            response = list(response)[-1].response
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        results = await harness.call_tools(tools, [(call.name, call.arguments) for call in calls])
        new_items = [
            {"type": "function_call_output", "call_id": call.call_id, "output": result}
            for call, result in zip(calls, results)
        ]
        if "conversation" not in options:
            options["previous_response_id"] = response.id


def model_options(step, tools):
    options = {"model": step["model"], "instructions": step["system"]}
    if tools:
        options["tools"] = [{"type": "function", **harness.declare(tool)} for tool in tools]
    if "conversation" in step:
        options["conversation"] = step["conversation"]
    return options
