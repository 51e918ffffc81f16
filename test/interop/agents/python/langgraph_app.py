"""`opentelemetry-instrument` loads OpenInference's instrumentor."""

from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

import harness

checkpoints = InMemorySaver()


class Notes(BaseRetriever):
    documents: list[str]

    def _get_relevant_documents(self, query):
        return [Document(text) for text in self.documents]


class RetrievalState(MessagesState):
    notes: str


def retrieval_graph(step, model):
    async def retrieve(state):
        found = await Notes(documents=step["documents"]).ainvoke(state["messages"][-1].content)
        return {"notes": "\n".join(document.page_content for document in found)}

    async def generate(state):
        return {
            "messages": await model.ainvoke([SystemMessage(f"{step['system']}\n{state['notes']}"), *state["messages"]])
        }

    return (
        StateGraph(RetrievalState)
        .add_sequence([retrieve, generate])
        .add_edge(START, "retrieve")
        .compile(name=step["agent"])
    )


def handoff_graph(step, model):
    target = step["handoff"]

    def transfer_to_refunds(runtime: ToolRuntime):
        """Passes the request to the refunds agent."""
        messages = [*runtime.state["messages"], ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)]
        return Command(goto=target["agent"], graph=Command.PARENT, update={"messages": messages})

    graph = StateGraph(MessagesState)
    graph.add_node(create_agent(model, [transfer_to_refunds], system_prompt=step["system"], name=step["agent"]))
    graph.add_node(create_agent(model, system_prompt=target["system"], name=target["agent"]))
    return graph.add_edge(START, step["agent"]).compile()


def guarded_graph(step, model):
    """Three nodes that call a model directly, so that no inner agent marks the answer."""

    def side_node(side):
        async def node(_):
            await model_of(side).ainvoke([("system", side["system"]), ("user", side["query"])])

        return side["agent"], node

    async def respond(state):
        return {"messages": await model.ainvoke([SystemMessage(step["system"]), *state["messages"]])}

    before, after = map(side_node, harness.guards_of(step))
    return StateGraph(MessagesState).add_sequence([before, respond, after]).add_edge(START, before[0]).compile()


def model_of(step):
    return ChatOpenAI(model=step["model"], base_url=step["url"], api_key=harness.KEY, max_retries=0, n=step.get("n"))


async def ask(step):
    model = model_of(step)
    if "documents" in step:
        graph = retrieval_graph(step, model)
    elif "guards" in step:
        graph = guarded_graph(step, model)
    elif "handoff" in step:
        graph = handoff_graph(step, model)
    else:
        graph = create_agent(
            model,
            harness.tools_of(step, ask),
            system_prompt=step["system"],
            name=step["agent"],
            response_format=ProviderStrategy(harness.Verdict) if step.get("json") else None,
            checkpointer=checkpoints if "conversation" in step else None,
        )
    config = {"configurable": {"thread_id": step["conversation"]}} if "conversation" in step else None
    modes = ["values", "messages"] if step.get("stream") else ["values"]
    updates = graph.astream({"messages": [("user", step["query"])]}, config, stream_mode=modes)
    return [state async for mode, state in updates if mode == "values"][-1]["messages"][-1].content


harness.main(ask)
