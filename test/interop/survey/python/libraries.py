"""One `ask` for each library. They are imported late, since no environment holds them all."""

import asyncio
import base64
import functools
import gc
import json
import uuid

import harness

histories = {}


def history(step):
    return histories.setdefault(step.get("conversation", object()), [])


def sync_tools(step):
    """For libraries that call tools from a thread of their own, or without awaiting them."""

    def get_tide(harbour: str) -> dict:
        """Gives the next high tide at a harbour.

        Args:
            harbour: Its name.
        """
        return step["tools"]["get_tide"][harbour]

    return [get_tide] if "tools" in step else []


async def anthropic(step):
    from anthropic import Anthropic

    client = Anthropic(base_url=step["url"], api_key=harness.KEY, max_retries=0)
    tools, messages = sync_tools(step), history(step)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": step.get("image")}}
    messages.append({"role": "user", "content": [{"type": "text", "text": step["query"]}, image] if "image" in step else step["query"]})
    declared = [{"name": each["name"], "description": each["description"], "input_schema": each["parameters"]} for each in map(harness.declare, tools)]
    while True:
        request = dict(model="claude-haiku-4-5", max_tokens=200, system=step["system"], messages=list(messages), tools=declared)
        if step.get("stream"):
            with client.messages.stream(**request) as stream:
                for _ in stream:
                    pass
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(**request)
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return reply.content[0].text
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(tools[0](**call.input))} for call in calls]
        messages.append({"role": "user", "content": results})


async def bedrock(step):
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(signature_version=UNSIGNED, retries={"total_max_attempts": 1})
    client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=step["url"], config=config)
    client.meta.events.register("before-send", lambda request, **_: request.headers.update({"x-api-key": harness.KEY}))
    tools, messages = sync_tools(step), history(step)
    image = [{"image": {"format": "png", "source": {"bytes": base64.b64decode(step["image"])}}}] if "image" in step else []
    messages.append({"role": "user", "content": [{"text": step["query"]}, *image]})
    specs = [{"toolSpec": {"name": each["name"], "description": each["description"], "inputSchema": {"json": each["parameters"]}}} for each in map(harness.declare, tools)]
    options = {"toolConfig": {"tools": specs}} if tools else {}
    while True:
        reply = client.converse(modelId="amazon.nova-lite-v1:0", system=[{"text": step["system"]}], messages=list(messages), **options)
        messages.append(reply["output"]["message"])
        calls = [block["toolUse"] for block in messages[-1]["content"] if "toolUse" in block]
        if not calls:
            return messages[-1]["content"][0]["text"]
        results = [{"toolResult": {"toolUseId": call["toolUseId"], "content": [{"json": tools[0](**call["input"])}]}} for call in calls]
        messages.append({"role": "user", "content": results})


def gemini_question(step):
    from google.genai import types

    image = [types.Part.from_bytes(data=base64.b64decode(step["image"]), mime_type="image/png")] if "image" in step else []
    return types.Content(role="user", parts=[types.Part(text=step["query"]), *image])


async def gemini(step):
    from google.genai import Client, types

    client = Client(api_key=harness.KEY, http_options={"base_url": step["url"]})
    contents = history(step)
    contents.append(gemini_question(step))
    config = types.GenerateContentConfig(system_instruction=step["system"], tools=sync_tools(step) or None)
    request = dict(model="gemini-2.5-flash", contents=list(contents), config=config)
    if step.get("stream"):
        text = "".join(chunk.text or "" for chunk in client.models.generate_content_stream(**request))
    else:
        text = client.models.generate_content(**request).text
    contents.append(types.Content(role="model", parts=[types.Part(text=text)]))
    return text


@functools.cache
def adk_sessions():
    from google.adk.sessions import InMemorySessionService

    return InMemorySessionService()


async def adk(step):
    from google.adk import Agent, Runner
    from google.adk.agents.run_config import RunConfig, StreamingMode
    from google.adk.models import Gemini
    from google.genai import Client

    model = Gemini(model="gemini-2.5-flash")
    model.__dict__["api_client"] = Client(api_key=harness.KEY, http_options={"base_url": step["url"]})
    agent = Agent(name=step["agent"], instruction=step["system"], model=model, tools=harness.tools_of(step, adk))
    ids = {"user_id": "guest", "session_id": step.get("conversation", str(uuid.uuid4()))}
    if not await adk_sessions().get_session(app_name="harbour", **ids):
        await adk_sessions().create_session(app_name="harbour", **ids)
    runner = Runner(app_name="harbour", agent=agent, session_service=adk_sessions())
    config = RunConfig(streaming_mode=StreamingMode.SSE if step.get("stream") else StreamingMode.NONE)
    events = [event async for event in runner.run_async(**ids, new_message=gemini_question(step), run_config=config)]
    return events[-1].content.parts[0].text


async def strands(step):
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    agent = Agent(
        name=step["agent"],
        model=OpenAIModel(client_args={"base_url": step["url"], "api_key": harness.KEY, "max_retries": 0}, model_id=harness.MODEL),
        system_prompt=step["system"],
        tools=[tool(each) for each in harness.tools_of(step, strands)],
        messages=histories.get(step.get("conversation")),
        trace_attributes={"session.id": step["conversation"]} if "conversation" in step else None,
        callback_handler=None,
    )
    result = await agent.invoke_async(step["query"])
    if "conversation" in step:
        histories[step["conversation"]] = agent.messages
    return str(result).strip()


async def autogen(step):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_core.model_context import UnboundedChatCompletionContext
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    agent = AssistantAgent(
        step["agent"],
        OpenAIChatCompletionClient(model=harness.MODEL, base_url=step["url"], api_key=harness.KEY, max_retries=0),
        system_message=step["system"],
        tools=harness.tools_of(step, autogen),
        max_tool_iterations=5,
        model_client_stream=step.get("stream", False),
        model_context=histories.setdefault(step.get("conversation", object()), UnboundedChatCompletionContext()),
    )
    try:
        return (await agent.run(task=step["query"])).messages[-1].content
    finally:
        gc.collect()  # OpenInference ends the agent's span only when its generator is collected.
        await asyncio.sleep(0.1)


async def haystack(step):
    from haystack import Document, Pipeline
    from haystack.components.agents import Agent
    from haystack.components.builders import ChatPromptBuilder
    from haystack.components.generators.chat import OpenAIChatGenerator
    from haystack.components.retrievers import InMemoryBM25Retriever
    from haystack.dataclasses import ChatMessage
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from haystack.tools import create_tool_from_function
    from haystack.utils import Secret

    on_chunk = (lambda chunk: None) if step.get("stream") else None
    model = OpenAIChatGenerator(api_key=Secret.from_token(harness.KEY), model=harness.MODEL, api_base_url=step["url"], max_retries=0, streaming_callback=on_chunk)
    pipeline = Pipeline()
    if "documents" in step:
        store = InMemoryDocumentStore()
        store.write_documents([Document(content=text) for text in step["documents"]])
        system = ChatMessage.from_system(step["system"] + "{% for note in documents %}\n{{ note.content }}{% endfor %}")
        pipeline.add_component("retriever", InMemoryBM25Retriever(store))
        pipeline.add_component("prompt", ChatPromptBuilder([system, ChatMessage.from_user("{{ question }}")], required_variables="*"))
        pipeline.add_component("model", model)
        pipeline.connect("retriever", "prompt.documents").connect("prompt", "model")
        return pipeline.run({"retriever": {"query": step["query"]}, "prompt": {"question": step["query"]}})["model"]["replies"][0].text
    tools = [create_tool_from_function(each) for each in sync_tools(step)]
    pipeline.add_component("agent", Agent(chat_generator=model, system_prompt=step["system"], tools=tools or None))
    messages = history(step)
    messages.append(ChatMessage.from_user(step["query"]))
    messages.append(pipeline.run({"agent": {"messages": list(messages)}})["agent"]["last_message"])
    return messages[-1].text


async def agno(step):
    from agno.agent import Agent
    from agno.db.in_memory import InMemoryDb
    from agno.models.openai import OpenAIChat

    agent = Agent(
        name=step["agent"],
        model=OpenAIChat(id=harness.MODEL, base_url=step["url"], api_key=harness.KEY, max_retries=0),
        system_message=step["system"],
        tools=sync_tools(step),
        db=histories.setdefault(step.get("conversation", object()), InMemoryDb()),
        session_id=step.get("conversation"),
        add_history_to_context=True,
        telemetry=False,
    )
    if step.get("stream"):
        return "".join(event.content or "" for event in agent.run(step["query"], stream=True))
    result = agent.run(step["query"])
    if result.status == "ERROR":
        raise RuntimeError(result.content)
    return result.messages[-1].content


async def crewai(step):
    from crewai import LLM, Agent, Crew, Task
    from crewai.tools import tool

    model = LLM(model=harness.MODEL, base_url=step["url"], api_key=harness.KEY, max_retries=0, stream=step.get("stream", False))
    tools = [tool(each.__name__)(each) for each in sync_tools(step)]
    agent = Agent(role=step["agent"], goal="Help travellers.", backstory=step["system"], llm=model, tools=tools, max_retry_limit=0)
    task = Task(description=step["query"], expected_output="A short answer.", agent=agent)
    return (await asyncio.to_thread(Crew(agents=[agent], tasks=[task], tracing=False).kickoff)).raw


async def openai_agents(step):
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIResponsesModel(harness.MODEL, AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0))
    tools = [function_tool(each) for each in harness.tools_of(step, openai_agents)]
    agent = Agent(step["agent"], instructions=step["system"], model=model, tools=tools)
    if target := step.get("handoff"):
        agent.handoffs = [Agent(target["agent"], instructions=target["system"], model=model)]
    messages = history(step)
    question = [*messages, {"role": "user", "content": step["query"]}] if messages else step["query"]
    result = await Runner.run(agent, question, run_config=RunConfig(group_id=step.get("conversation")))
    messages[:] = result.to_input_list()
    return result.final_output


async def langchain_anthropic(step):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic(model="claude-haiku-4-5", base_url=step["url"], api_key=harness.KEY, max_retries=0, streaming=step.get("stream", False))
    agent = create_agent(model, sync_tools(step), system_prompt=step["system"], name=step["agent"])
    messages = history(step)
    messages[:] = agent.invoke({"messages": [*messages, ("user", step["query"])]})["messages"]
    return messages[-1].text
