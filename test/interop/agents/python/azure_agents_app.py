import json

from azure.ai.agents import AgentsClient
from azure.core.pipeline.policies import HeadersPolicy

import harness

# recipe
from azure.ai.agents.telemetry import AIAgentsInstrumentor
from azure.core.settings import settings

settings.tracing_implementation = "opentelemetry"
AIAgentsInstrumentor().instrument()
# end


def recorded_tools(step):
    def get_tide(harbour: str) -> str:
        """Gives the next high tide at a harbour."""
        return json.dumps(step["tools"]["get_tide"][harbour])

    return {get_tide}


async def ask(step):
    # The bearer token policy refuses plain HTTP, so the header is set directly.
    policy = HeadersPolicy({"Authorization": f"Bearer {harness.KEY}"})
    client = AgentsClient(step["url"], credential=object(), authentication_policy=policy)
    client.enable_auto_function_calls(recorded_tools(step))
    thread_id = step.get("conversation", f"thread_{step['url'].rsplit('/', 1)[1]}")
    client.messages.create(thread_id, role="user", content=step["query"])
    run = client.runs.create_and_process(thread_id, agent_id="asst_desk", polling_interval=0)
    if run.status == "failed":
        raise RuntimeError(run.last_error.message)
    return list(client.messages.list(thread_id))[0].text_messages[0].text.value


harness.main(ask)
