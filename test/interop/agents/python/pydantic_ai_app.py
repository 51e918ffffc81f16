import os

from openai import AsyncOpenAI
from pydantic_ai import InstrumentationSettings, NativeOutput, ToolOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import harness

# recipe
from pydantic_ai import Agent

Agent.instrument_all()
# end

if "CONTENT_OFF" in os.environ:
    Agent.instrument_all(InstrumentationSettings(include_content=False))

histories = {}


def hand_off_to(model, target, query):
    """Pydantic AI hands off through an output function, whose result ends the run."""

    async def refunds() -> str:
        """Passes the request to the refunds agent."""
        return (await Agent(model, name=target["agent"], instructions=target["system"]).run(query)).output

    return ToolOutput(refunds, name="hand_off_to_refunds")


def guard(agent, before, after):
    @agent.instructions
    async def route():
        await ask(before)

    @agent.output_validator
    async def check(output):
        await ask(after)
        return output


async def ask(step):
    client = AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0)
    model = OpenAIChatModel(step["model"], provider=OpenAIProvider(openai_client=client))
    output = str
    if "handoff" in step:
        output = hand_off_to(model, step["handoff"], step["query"])
    elif step.get("json"):
        output = NativeOutput(harness.Verdict) if "outputTool" not in step["replies"][-1] else harness.Verdict
    agent = Agent(
        model, name=step["agent"], instructions=step["system"], tools=harness.tools_of(step, ask), output_type=output
    )
    if "documents" in step:
        agent.instructions(lambda: "\n".join(step["documents"]))
    if "guards" in step:
        guard(agent, *harness.guards_of(step))
    conversation = step.get("conversation")
    options = {"message_history": histories.get(conversation), "conversation_id": conversation}
    if step.get("stream"):
        options["event_stream_handler"] = drain
    result = await agent.run(step["query"], **options)
    if conversation:
        histories[conversation] = result.all_messages()
    return result.output.model_dump_json() if step.get("json") else result.output


async def drain(_, events):
    async for _ in events:
        pass


harness.main(ask)
