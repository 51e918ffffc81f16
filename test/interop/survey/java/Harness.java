import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.autoconfigure.AutoConfiguredOpenTelemetrySdk;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Carries out plans (see ../../agents/plan.ts) with one library, as python/harness.py does. */
final class Harness {
  static final String MODEL = "gpt-4.1-mini";
  static final String KEY = System.getenv("MODEL_KEY");
  static final ObjectMapper JSON = new ObjectMapper();
  static final OpenTelemetrySdk OTEL = AutoConfiguredOpenTelemetrySdk.initialize().getOpenTelemetrySdk();

  static void report(Map<String, String> fields) {
    System.out.println(JSON.valueToTree(fields).toString());
  }

  /** Asks outside a conversation share no history. */
  static String conversationOf(JsonNode step) {
    return step.path("conversation").asText(step.get("url").asText());
  }

  static void run(JsonNode steps, Function<JsonNode, String> ask) {
    for (JsonNode step : steps) {
      if (step.has("steps")) {
        var span = OTEL.getTracer("harbour-app").spanBuilder(step.get("name").asText())
            .setSpanKind(SpanKind.valueOf(step.get("kind").asText())).startSpan();
        try (var scope = span.makeCurrent()) {
          run(step.get("steps"), ask);
        }
        span.end();
        continue;
      }
      try {
        report(Map.of("url", step.get("url").asText(), "answer", ask.apply(step)));
      } catch (RuntimeException error) {
        report(Map.of("url", step.get("url").asText(), "error", error.toString()));
      }
    }
  }

  static void serve(Function<JsonNode, String> ask) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null;) {
      JsonNode plan = JSON.readTree(line);
      run(plan.get("steps"), ask);
      OTEL.getSdkTracerProvider().forceFlush().join(10, TimeUnit.SECONDS);
      report(Map.of("finished", plan.get("name").asText()));
    }
  }
}
