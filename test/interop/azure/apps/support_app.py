"""An agent behind FastAPI, as it is before Turnmark. The tests put a guide's code in place of the marked lines."""

import os

import fastapi
import uvicorn
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from azure.monitor.opentelemetry import configure_azure_monitor
from openai import AsyncOpenAI

configure_azure_monitor()  # set-up

app = fastapi.FastAPI()
client = AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="stand-in-key", max_retries=0)
agent = Agent(OpenAIChatCompletionClient(model="gpt-4.1-mini", async_client=client), "Help with the ferry.", name="ferry")


@app.get("/chat")
async def chat(query: str, conversation_id: str, user_id: str, locale: str):
    pass  # labels
    return (await agent.run(query)).text


uvicorn.run(app, host="127.0.0.1", port=8000, log_level="warning")
