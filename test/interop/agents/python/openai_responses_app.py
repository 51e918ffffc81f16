"""The OpenAI client's Responses API. `opentelemetry-instrument` instruments it."""

from openai import OpenAI

import harness
import responses_loop


async def ask(step):
    tools = harness.tools_of(step, ask)
    client = OpenAI(base_url=step["url"], api_key=harness.KEY, max_retries=0)
    return await responses_loop.run(client, step, tools, responses_loop.model_options(step, tools))


harness.main(ask)
