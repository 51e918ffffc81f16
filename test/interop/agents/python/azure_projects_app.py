import time

from azure.ai.projects import AIProjectClient
from azure.core.credentials import AccessToken

import harness
import responses_loop

# recipe
from azure.ai.projects.telemetry import AIProjectInstrumentor
from azure.core.settings import settings

settings.tracing_implementation = "opentelemetry"
AIProjectInstrumentor().instrument()
# end


class FixedToken:
    def get_token(self, *_, **__):
        return AccessToken(harness.KEY, int(time.time()) + 3600)


async def ask(step):
    """Steps with tools go to an agent stored in the project, and the rest straight to a model."""
    tools = harness.tools_of(step, ask)
    client = AIProjectClient(step["url"], FixedToken()).get_openai_client(max_retries=0)
    if "tools" in step:
        agent = {"type": "agent_reference", "name": step["agent"]}
        options = {"conversation": "conv_stored", "extra_body": {"agent_reference": agent}}
    else:
        options = responses_loop.model_options(step, tools)
    return await responses_loop.run(client, step, tools, options)


harness.main(ask)
