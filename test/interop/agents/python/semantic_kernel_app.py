from openai import AsyncOpenAI
from semantic_kernel import Kernel
from semantic_kernel.agents import (
    ChatCompletionAgent,
    ChatHistoryAgentThread,
    HandoffOrchestration,
    OrchestrationHandoffs,
)
from semantic_kernel.agents.runtime import InProcessRuntime
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion, OpenAIChatPromptExecutionSettings
from semantic_kernel.functions import KernelArguments, kernel_function

import harness

# recipe
import logging

logging.getLogger("semantic_kernel").setLevel(logging.INFO)  # messages are logged at this level
# end

threads = {}


async def hand_off(step, service):
    first, second = (
        ChatCompletionAgent(service=service, name=each["agent"], description=each["agent"], instructions=each["system"])
        for each in (step, step["handoff"])
    )
    said = []
    handoffs = OrchestrationHandoffs().add(first, second, "Refund requests")
    orchestration = HandoffOrchestration([first, second], handoffs, agent_response_callback=said.append)
    runtime = InProcessRuntime()
    runtime.start()
    await (await orchestration.invoke(step["query"], runtime)).get()
    await runtime.stop_when_idle()
    return said[-1].content


async def answer_from_template(step, kernel):
    @kernel_function
    def recall() -> str:
        return "\n".join(step["documents"])

    kernel.add_function("notes", recall)
    prompt = f'<message role="system">{step["system"]}\n{{{{notes.recall}}}}</message><message role="user">{{{{$query}}}}</message>'
    return str(await kernel.invoke_prompt(prompt, "answer", "desk", query=step["query"]))


async def ask(step):
    client = AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0)
    service = OpenAIChatCompletion(step["model"], async_client=client)
    if "handoff" in step:
        return await hand_off(step, service)
    kernel = Kernel(services=[service])
    if "documents" in step:
        return await answer_from_template(step, kernel)
    for tool in harness.tools_of(step, ask):
        kernel.add_function("desk", kernel_function(tool))
    settings = OpenAIChatPromptExecutionSettings(number_of_responses=step.get("n"))
    if step.get("json"):
        settings.response_format = harness.Verdict
    agent = ChatCompletionAgent(
        kernel=kernel, name=step["agent"], instructions=step["system"], arguments=KernelArguments(settings)
    )
    if "n" in step:
        agent.function_choice_behavior = None
    conversation = step.get("conversation")
    thread = conversation and threads.setdefault(conversation, ChatHistoryAgentThread(thread_id=conversation))
    if step.get("stream"):
        pieces = [piece.message async for piece in agent.invoke_stream(step["query"], thread=thread)]
        return "".join(piece.content for piece in pieces if piece.metadata["id"] == pieces[-1].metadata["id"])
    return [str(reply.content) async for reply in agent.invoke(step["query"], thread=thread)][0]


harness.main(ask)
