from azure.ai.inference import ChatCompletionsClient
from azure.ai.inference.models import AssistantMessage, SystemMessage, ToolMessage, UserMessage
from azure.core.credentials import AzureKeyCredential

import harness

# recipe
from azure.ai.inference.tracing import AIInferenceInstrumentor
from azure.core.settings import settings

settings.tracing_implementation = "opentelemetry"
AIInferenceInstrumentor().instrument()
# end

conversations = {}


async def ask(step):
    client = ChatCompletionsClient(step["url"], AzureKeyCredential(harness.KEY), retry_total=0)
    tools = harness.tools_of(step, ask)
    definitions = [{"type": "function", "function": harness.declare(tool)} for tool in tools] or None
    messages = conversations.setdefault(step.get("conversation", object()), [SystemMessage(step["system"])])
    messages.append(UserMessage(step["query"]))
    while True:
        reply = client.complete(messages=messages, model=step["model"], tools=definitions, stream=step.get("stream"))
        if step.get("stream"):
            return "".join(update.choices[0].delta.content or "" for update in reply)
        message = reply.choices[0].message
        messages.append(AssistantMessage(content=message.content, tool_calls=message.tool_calls))
        if not message.tool_calls:
            return message.content
        results = await harness.call_tools(
            tools, [(call.function.name, call.function.arguments) for call in message.tool_calls]
        )
        messages += [ToolMessage(result, tool_call_id=call.id) for call, result in zip(message.tool_calls, results)]


harness.main(ask)
