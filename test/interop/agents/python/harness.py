"""Carries out plans (see ../plan.ts) with one library.

Each line on stdin is a plan. Each answer, and the end of each plan, is reported as a line on stdout.
"""

import asyncio
import json
import os
import subprocess
import sys
import traceback

from opentelemetry import _logs, propagate, trace
from opentelemetry.sdk.trace import SpanProcessor
from pydantic import BaseModel

MODEL = "gpt-4.1-mini"
KEY = os.environ["MODEL_KEY"]
UNSEEN_PARENT = "00-{}-00f067aa0ba902b7-01"


def stay_on_loopback(event, args):
    """Stops a library that would phone home, should a new version find a way."""
    host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else "127.0.0.1"
    if host not in ("127.0.0.1", b"127.0.0.1"):
        print(f"refused to contact {host}", file=sys.stderr, flush=True)
        os._exit(70)


sys.addaudithook(stay_on_loopback)


class Verdict(BaseModel):
    """The shape of a structured answer."""

    answer: str
    confident: bool


class LatestTrace(SpanProcessor):
    id = None

    def on_start(self, span, parent_context=None):
        self.id = trace.format_trace_id(span.context.trace_id)


def report(**fields):
    print(json.dumps(fields), flush=True)


def tools_of(step, ask):
    """The step's tools, as the plain functions that every framework accepts."""
    results = step.get("tools", {})
    specialists = {each["agent"]: each for each in step.get("specialists", [])}

    async def get_tide(harbour: str) -> dict:
        """Gives the next high tide at a harbour."""
        return results["get_tide"][harbour]

    async def search_notes(topic: str) -> list[str]:
        """Finds notes on a topic."""
        return results["search_notes"][topic]

    async def ask_specialist(name: str) -> str:
        """Gets a report from a specialist."""
        return await ask({**specialists[name], "model": MODEL})

    return [tool for tool in (get_tide, search_notes) if tool.__name__ in results] + [ask_specialist] * bool(
        specialists
    )


def guards_of(step):
    return [{**guard, "model": MODEL} for guard in step["guards"]]


def declare(tool):
    """A tool's definition, for clients that do not derive one."""
    names = [name for name in tool.__annotations__ if name != "return"]
    parameters = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}


async def call_tools(tools, calls):
    """Runs (name, JSON arguments) pairs at once, and gives their results as text."""
    by_name = {tool.__name__: tool for tool in tools}
    results = await asyncio.gather(*(by_name[name](**json.loads(arguments)) for name, arguments in calls))
    return [result if isinstance(result, str) else json.dumps(result) for result in results]


class App:
    def __init__(self, ask, embed):
        self.ask, self.embed = ask, embed
        self.latest = LatestTrace()
        trace.get_tracer_provider().add_span_processor(self.latest)

    async def do_ask(self, step, _):
        """Retries and falls back in app code, so that each attempt is a span of its own."""
        models = [MODEL] * (1 + step.get("retries", 0))
        if "fallbackModel" in step:
            models.append(step["fallbackModel"])
        for model in models:
            try:
                outcome = {"answer": await self.ask({**step, "model": model})}
                break
            except Exception as error:
                outcome = {"error": "".join(traceback.format_exception(error))}
        report(url=step["url"], traceId=self.latest.id, **outcome)

    async def do_embed(self, step, _):
        await self.embed(step)

    async def do_span(self, step, traceparent):
        if step.get("unseenParent"):
            traceparent = UNSEEN_PARENT.format(os.urandom(16).hex())
        parent = propagate.extract({"traceparent": traceparent}) if traceparent else None
        with trace.get_tracer("harbour-app").start_as_current_span(step["name"], parent, trace.SpanKind[step["kind"]]):
            if step.get("parallel"):
                await asyncio.gather(*(self.run([each]) for each in step["steps"]))
            else:
                await self.run(step["steps"])

    async def do_service(self, step, _):
        plan = {"steps": step["steps"]}
        propagate.inject(plan)
        env = {**os.environ, "OTEL_SERVICE_NAME": step["name"]}
        subprocess.run(json.loads(os.environ["APP_COMMAND"]), input=json.dumps(plan), text=True, env=env, check=True)

    async def do_hold(self, *_):
        report(holding=True)
        await asyncio.to_thread(sys.stdin.readline)

    async def run(self, steps, traceparent=None):
        for step in steps:
            await getattr(self, f"do_{step['op']}")(step, traceparent)

    async def serve(self):
        while line := await asyncio.to_thread(sys.stdin.readline):
            plan = json.loads(line)
            await self.run(plan["steps"], plan.get("traceparent"))
            if plan.get("flush"):
                trace.get_tracer_provider().force_flush()
                _logs.get_logger_provider().force_flush()
            if "name" in plan:
                report(finished=plan["name"])


def main(ask, embed=None):
    asyncio.run(App(ask, embed).serve())
