"""Maps OTLP requests to envelopes with the functions of Microsoft's Python exporter. No exporter is created.

Reads {name: [[signal, base64]]} from stdin, and writes {name: [envelope]}.
"""

import base64
import json
import sys

from azure.monitor.opentelemetry.exporter._generated.exporter._utils.model_base import SdkJSONEncoder
from azure.monitor.opentelemetry.exporter.export.logs._exporter import _convert_log_to_envelope
from azure.monitor.opentelemetry.exporter.export.trace._exporter import (
    _convert_span_events_to_envelopes,
    _convert_span_to_envelope,
)
from opentelemetry._logs import LogRecord
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk._logs import ReadableLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode


def value_of(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [value_of(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: value_of(pair.value) for pair in value.kvlist_value.values}
    return kind and getattr(value, kind)


def attributes_of(record):
    """As the SDK holds them, which decides how the exporter prints them."""
    return BoundedAttributes(attributes={pair.key: value_of(pair.value) for pair in record.attributes})


def number(id_bytes):
    return int.from_bytes(id_bytes, "big")


def span_envelopes(span, resource, scope):
    trace_id = number(span.trace_id)
    readable = ReadableSpan(
        name=span.name,
        context=SpanContext(trace_id, number(span.span_id), False),
        parent=SpanContext(trace_id, number(span.parent_span_id), False) if span.parent_span_id else None,
        resource=resource,
        attributes=attributes_of(span),
        events=[Event(event.name, attributes_of(event), event.time_unix_nano) for event in span.events],
        kind=SpanKind(max(span.kind - 1, 0)),
        status=Status(StatusCode(span.status.code)),
        start_time=span.start_time_unix_nano,
        end_time=span.end_time_unix_nano,
        instrumentation_scope=scope,
    )
    return [_convert_span_to_envelope(readable), *_convert_span_events_to_envelopes(readable)]


def log_envelopes(log, resource, scope):
    record = LogRecord(
        timestamp=log.time_unix_nano or None,
        observed_timestamp=log.observed_time_unix_nano,
        body=value_of(log.body),
        attributes=attributes_of(log),
        event_name=log.event_name,
    )
    record.trace_id, record.span_id = number(log.trace_id), number(log.span_id)
    return [_convert_log_to_envelope(ReadableLogRecord(record, resource, scope))]


def envelopes_of(signal, encoded):
    is_traces = signal == "traces"
    request = (ExportTraceServiceRequest if is_traces else ExportLogsServiceRequest).FromString(base64.b64decode(encoded))
    for group in request.resource_spans if is_traces else request.resource_logs:
        resource = Resource(attributes_of(group.resource))
        for scoped in group.scope_spans if is_traces else group.scope_logs:
            scope = InstrumentationScope(scoped.scope.name)
            for record in scoped.spans if is_traces else scoped.log_records:
                yield from (span_envelopes if is_traces else log_envelopes)(record, resource, scope)


captures = json.load(sys.stdin)
mapped = {name: [each for body in bodies for each in envelopes_of(*body)] for name, bodies in captures.items()}
json.dump(mapped, sys.stdout, cls=SdkJSONEncoder)
