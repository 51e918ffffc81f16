from agent_framework import Agent, AgentSession, ContextProvider, chat_middleware
from agent_framework.openai import OpenAIChatClient, OpenAIEmbeddingClient
from agent_framework.orchestrations import HandoffBuilder
from openai import AsyncOpenAI

import harness

# recipe
from agent_framework.observability import configure_otel_providers

configure_otel_providers()
# end

sessions = {}


class Notes(ContextProvider):
    def __init__(self, documents):
        super().__init__("notes")
        self.documents = documents

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, "\n".join(self.documents))


def openai_client(step):
    return AsyncOpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0)


async def hand_off(step, client):
    first, second = (
        Agent(client, each["system"], name=each["agent"], require_per_service_call_history_persistence=True)
        for each in (step, step["handoff"])
    )
    workflow = HandoffBuilder(participants=[first, second]).with_start_agent(first).build()
    return (await workflow.run(step["query"])).get_outputs()[-1].text


def guard(before, after):
    @chat_middleware
    async def around(context, call_next):
        await ask(before)
        await call_next()
        await ask(after)

    return around


async def ask(step):
    client = OpenAIChatClient(model=step["model"], async_client=openai_client(step))
    if "handoff" in step:
        return await hand_off(step, client)
    tools = harness.tools_of(step, ask)
    if step.get("fileSearch"):
        tools.append(client.get_file_search_tool(vector_store_ids=["vs_notes"]))
    providers = [Notes(step["documents"])] if "documents" in step else None
    middleware = [guard(*harness.guards_of(step))] if "guards" in step else None
    agent = Agent(
        client, step["system"], name=step["agent"], tools=tools, context_providers=providers, middleware=middleware
    )
    conversation = step.get("conversation")
    session = conversation and sessions.setdefault(conversation, AgentSession(service_session_id=conversation))
    options = {"response_format": harness.Verdict} if step.get("json") else {}
    if step.get("stream"):
        response = await agent.run(step["query"], session=session, stream=True).get_final_response()
    else:
        response = await agent.run(step["query"], session=session, options=options)
    return response.messages[-1].text


async def embed(step):
    await OpenAIEmbeddingClient(model="text-embedding-3-small", async_client=openai_client(step)).get_embeddings(
        [step["text"]]
    )


harness.main(ask, embed)
