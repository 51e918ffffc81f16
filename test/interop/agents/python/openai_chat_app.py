"""The OpenAI client's chat completions. `opentelemetry-instrument` instruments it."""

from openai import AsyncOpenAI

import harness

conversations = {}


def client(step):
    return AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0)


async def read_stream(stream):
    text, calls = "", {}
    async for chunk in stream:
        delta = chunk.choices[0].delta
        text += delta.content or ""
        for piece in delta.tool_calls or []:
            function = {"name": piece.function.name, "arguments": ""}
            call = calls.setdefault(piece.index, {"id": piece.id, "type": "function", "function": function})
            call["function"]["arguments"] += piece.function.arguments
    return text or None, list(calls.values())


async def ask(step):
    tools = harness.tools_of(step, ask)
    messages = conversations.setdefault(
        step.get("conversation", object()), [{"role": "system", "content": step["system"]}]
    )
    messages.append({"role": "user", "content": step["query"]})
    options = {key: step[key] for key in ("model", "n", "stream") if key in step}
    if tools:
        options["tools"] = [{"type": "function", "function": harness.declare(tool)} for tool in tools]
    if step.get("json"):
        options["response_format"] = {"type": "json_object"}
    while True:
        reply = await client(step).chat.completions.create(messages=messages, **options)
        if step.get("stream"):
            text, calls = await read_stream(reply)
        else:
            message = reply.choices[0].message
            text, calls = message.content, [call.to_dict() for call in message.tool_calls or []]
        messages.append({"role": "assistant", "content": text, **({"tool_calls": calls} if calls else {})})
        if not calls:
            return text
        results = await harness.call_tools(
            tools, [(call["function"]["name"], call["function"]["arguments"]) for call in calls]
        )
        messages += [
            {"role": "tool", "tool_call_id": call["id"], "content": result} for call, result in zip(calls, results)
        ]


async def embed(step):
    await client(step).embeddings.create(model="text-embedding-3-small", input=step["text"])


harness.main(ask, embed)
