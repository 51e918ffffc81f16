"""One `ask` for each agent framework that runs a loop of its own, and for the voice frameworks."""

import asyncio
import contextlib
import functools
import os
import sys

import harness
from libraries import history, sync_tools


def async_tools(step):
    return harness.tools_of(step, None)


async def crewai_react(step):
    """CrewAI falls back on a text loop for a model without function calling."""
    import libraries
    from crewai.llms.providers.openai.completion import OpenAICompletion

    OpenAICompletion.supports_function_calling = lambda _: False
    return await libraries.crewai(step)


async def smolagents(kind, step):
    import smolagents as library

    model = library.OpenAIServerModel(harness.MODEL, api_base=step["url"], api_key=harness.KEY, client_kwargs={"max_retries": 0}, retry=False)
    tools = [library.tool(each) for each in sync_tools(step)]
    kept = history(step)
    if not kept:
        kept.append(getattr(library, kind)(tools=tools, model=model, instructions=step["system"], verbosity_level=-1, stream_outputs=step.get("stream", False)))
    kept[0].model = model
    with contextlib.redirect_stdout(sys.stderr):  # it draws a streamed reply
        return str(await asyncio.to_thread(kept[0].run, step["query"], reset=False))


smolagents_code = functools.partial(smolagents, "CodeAgent")
smolagents_tools = functools.partial(smolagents, "ToolCallingAgent")


async def beeai(step):
    from beeai_framework.adapters.openai import OpenAIChatModel
    from beeai_framework.agents.react import ReActAgent
    from beeai_framework.agents.requirement import RequirementAgent
    from beeai_framework.memory import UnconstrainedMemory
    from beeai_framework.tools import tool

    model = OpenAIChatModel(harness.MODEL, base_url=step["url"], api_key=harness.KEY, settings={"max_retries": 0}, allow_parallel_tool_calls=True, tool_choice_support={"required", "single", "auto", "none"})
    kept = history(step)
    kept[:] = kept or [UnconstrainedMemory()]
    shared = {"llm": model, "tools": [tool(each) for each in sync_tools(step)], "memory": kept[0]}
    agent = ReActAgent(**shared) if "REACT" in os.environ else RequirementAgent(**shared, name=step["agent"], instructions=step["system"])
    return (await agent.run(step["query"], max_retries_per_step=0, total_max_retries=0)).last_message.text


async def any_agent(step):
    from any_agent import AgentConfig, AnyAgent

    config = AgentConfig(model_id=f"llamacpp:{harness.MODEL}", any_llm_args={"max_retries": 0}, api_base=step["url"], api_key=harness.KEY, name=step["agent"], instructions=step["system"], tools=sync_tools(step), callbacks=[])
    agent = await AnyAgent.create_async(os.environ["FRAMEWORK"], config)
    return (await agent.run_async(step["query"])).final_output


async def dspy(step):
    import dspy as library

    model = library.LM(f"openai/{harness.MODEL}", api_base=step["url"], api_key=harness.KEY, cache=False, num_retries=0)
    signature = library.Signature("question -> answer", step["system"])
    program = library.ChainOfThought(signature) if "PREDICT" in os.environ else library.ReAct(signature, tools=sync_tools(step))
    with library.context(lm=model, adapter=library.ChatAdapter(use_json_adapter_fallback=False)):
        return (await asyncio.to_thread(program, question=step["query"])).answer


async def livekit(step):
    # A session leaves its span current, which a task of its own keeps from the next session.
    return await asyncio.create_task(livekit_session(step))


async def livekit_session(step):
    """A session with no room, which is given text in place of speech."""
    from livekit.agents import Agent, AgentSession, APIConnectOptions, ChatContext, function_tool, telemetry
    from livekit.agents.voice.agent_session import SessionConnectOptions
    from livekit.plugins import openai
    from opentelemetry import trace

    telemetry.set_tracer_provider(trace.get_tracer_provider())
    model = openai.LLM(model=harness.MODEL, base_url=step["url"], api_key=harness.KEY)
    kept = history(step)
    agent = Agent(instructions=step["system"], tools=[function_tool(each) for each in async_tools(step)], chat_ctx=ChatContext(list(kept)))
    options = SessionConnectOptions(llm_conn_options=APIConnectOptions(max_retry=0))
    async with AgentSession(llm=model, conn_options=options, vad=None, turn_detection="manual") as session:
        await session.start(agent, record=False)
        result = await session.run(user_input=step["query"])
        kept.extend(item for item in session.history.items if item.type == "message")
        return [event.item.text_content for event in result.events if event.type == "message"][-1]


async def pipecat(step):
    """A pipeline with no transport, which is given text in place of speech."""
    from pipecat.adapters.schemas.function_schema import FunctionSchema
    from pipecat.adapters.schemas.tools_schema import ToolsSchema
    from pipecat.frames.frames import EndFrame, LLMContextFrame
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineWorker
    from pipecat.processors.aggregators.llm_context import LLMContext
    from pipecat.processors.aggregators.llm_response_universal import LLMAssistantAggregator
    from pipecat.services.openai.llm import OpenAILLMService
    from pipecat.workers.runner import WorkerRunner

    model = OpenAILLMService(base_url=step["url"], api_key=harness.KEY, settings=OpenAILLMService.Settings(model=harness.MODEL, system_instruction=step["system"]))
    model._client = model._client.with_options(max_retries=0)
    schemas = []
    for tool in sync_tools(step):
        declared = harness.declare(tool)
        schemas.append(FunctionSchema(tool.__name__, declared["description"], declared["parameters"]["properties"], declared["parameters"]["required"]))

        async def run_tool(call, tool=tool):
            await call.result_callback(tool(**call.arguments))

        model.register_function(tool.__name__, run_tool)
    messages = history(step)
    context = LLMContext([*messages, {"role": "user", "content": step["query"]}], **({"tools": ToolsSchema(schemas)} if schemas else {}))
    replies = LLMAssistantAggregator(context)
    worker = PipelineWorker(Pipeline([model, replies]), enable_tracing=True, enable_rtvi=False, conversation_id=step.get("conversation"))
    said = []

    @replies.event_handler("on_assistant_turn_stopped")
    async def on_reply(_, message):
        if message.content == step["replies"][-1].get("text"):
            said.append(message.content)
            await worker.queue_frame(EndFrame())

    @worker.event_handler("on_pipeline_error")
    async def on_error(*_):
        await worker.queue_frame(EndFrame())

    await worker.queue_frame(LLMContextFrame(context))
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await asyncio.wait_for(runner.run(), 30)
    messages[:] = context.get_messages()
    return said[0]
