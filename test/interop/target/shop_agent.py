"""A shop's support agent behind FastAPI, with retrieval, a tool and sessions. It knows nothing of Turnmark."""

import json
import os
import pathlib
import socket

import fastapi
import uvicorn
from agent_framework import Agent, ContextProvider
from agent_framework.observability import configure_otel_providers
from agent_framework.openai import OpenAIChatCompletionClient
from openai import AsyncOpenAI
from opentelemetry import trace
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from pydantic import BaseModel

configure_otel_providers()
tracer = trace.get_tracer("shop")

ARTICLES = {
    "shipping": "Standard shipping takes 4 working days.",
    "refund": "A refund is paid within 10 days of its approval.",
    "open": "The help desk is open from 9 to 17 on weekdays.",
}


def check_policy(order: str) -> str:
    """Says whether an order may be refunded."""
    return f"Order {order} may be refunded."


class Articles(ContextProvider):
    def __init__(self, question):
        super().__init__("articles")
        self.question = question

    async def before_run(self, *, agent, session, context, state):
        found = [text for word, text in ARTICLES.items() if word in self.question.lower()]
        documents = json.dumps([{"id": str(index), "content": text} for index, text in enumerate(found)])
        attributes = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}
        with tracer.start_as_current_span("retrieval articles", attributes=attributes):
            context.extend_instructions(self.source_id, "Articles:\n" + "\n".join(found))


class Question(BaseModel):
    message: str
    session: str


app = fastapi.FastAPI()
FastAPIInstrumentor.instrument_app(app)
model = AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="stand-in-key", max_retries=0)
client = OpenAIChatCompletionClient(model="gpt-4.1-mini", async_client=model)
sessions = {}


@app.post("/chat")
async def chat(question: Question):
    prompt = pathlib.Path("prompt.txt").read_text()
    agent = Agent(client, prompt, name="shop", tools=[check_policy], context_providers=[Articles(question.message)])
    session = sessions.setdefault(question.session, agent.create_session())
    return {"reply": (await agent.run(question.message, session=session)).text}


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
