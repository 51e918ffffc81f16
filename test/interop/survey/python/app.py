"""Runs one library under the instrumentors named in INSTRUMENT, as `module:Class`."""

import importlib
import os
import sys
from pathlib import Path

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import frameworks
import harness
import libraries

traces, logs = TracerProvider(), LoggerProvider()
traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
trace.set_tracer_provider(traces)
_logs.set_logger_provider(logs)

if sys.argv[1] == "openai_agents":
    import agents

    agents.set_trace_processors([])  # no upload to OpenAI

for name in filter(None, os.environ.get("INSTRUMENT", "").split(",")):
    if name == "openlit":
        import openlit

        # With no file of prices, it fetches one.
        Path("prices.json").write_text("{}")
        openlit.init(pricing_json="prices.json", disable_metrics=True, capture_message_content="CONTENT_OFF" not in os.environ)
    else:
        module, instrumentor = name.split(":")
        getattr(importlib.import_module(module), instrumentor)().instrument(skip_dep_check=True)

if sys.argv[1].endswith("_app"):
    importlib.import_module(sys.argv[1])  # one of ../../agents/python, which runs as it is loaded
else:
    harness.main((vars(libraries) | vars(frameworks))[sys.argv[1]])
