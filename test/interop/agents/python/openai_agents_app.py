from agents import (
    Agent,
    FileSearchTool,
    GuardrailFunctionOutput,
    InputGuardrail,
    OpenAIResponsesModel,
    OutputGuardrail,
    RunConfig,
    Runner,
    SQLiteSession,
    function_tool,
)
from openai import AsyncOpenAI

import harness

# recipe
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument(exclusive_processor=True)  # replaces the upload of traces to OpenAI
# end

sessions = {}


def guardrail(step):
    async def check(*_):
        return GuardrailFunctionOutput(await ask(step), tripwire_triggered=False)

    return check


async def ask(step):
    model = OpenAIResponsesModel(step["model"], AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0))
    tools = [function_tool(tool) for tool in harness.tools_of(step, ask)]
    if step.get("fileSearch"):
        tools.append(FileSearchTool(["vs_notes"], include_search_results=True))
    agent = Agent(step["agent"], instructions=step["system"], model=model, tools=tools)
    if step.get("json"):
        agent.output_type = harness.Verdict
    if target := step.get("handoff"):
        agent.handoffs = [Agent(target["agent"], instructions=target["system"], model=model)]
    if "guards" in step:
        before, after = map(guardrail, harness.guards_of(step))
        agent.input_guardrails, agent.output_guardrails = [InputGuardrail(before)], [OutputGuardrail(after)]
    conversation = step.get("conversation")
    session = conversation and sessions.setdefault(conversation, SQLiteSession(conversation))
    options = {"session": session, "run_config": RunConfig(group_id=conversation)}
    if step.get("stream"):
        result = Runner.run_streamed(agent, step["query"], **options)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, step["query"], **options)
    return result.final_output.model_dump_json() if step.get("json") else result.final_output


harness.main(ask)
