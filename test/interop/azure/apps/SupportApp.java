import com.sun.net.httpserver.HttpServer;
import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Scope;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;

/** Writes the spans of a request and its model call. The tests put a guide's code in place of the marked line. */
public class SupportApp {
  static String messages(String role, String text) {
    return "[{\"role\":\"" + role + "\",\"parts\":[{\"type\":\"text\",\"content\":\"" + text + "\"}]}]";
  }

  static void chat(Tracer tracer, String query, String conversationId, String userId, String locale) {
    ; // labels
    tracer.spanBuilder("chat gpt-4.1-mini").setSpanKind(SpanKind.CLIENT)
        .setAttribute("gen_ai.operation.name", "chat")
        .setAttribute("gen_ai.input.messages", messages("user", query))
        .setAttribute("gen_ai.output.messages", messages("assistant", "It leaves at seven."))
        .startSpan().end();
  }

  public static void main(String[] args) throws Exception {
    Tracer tracer = GlobalOpenTelemetry.getTracer("support-app");
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8000), 0);
    server.createContext("/chat", exchange -> {
      Map<String, String> values = new HashMap<>();
      for (String pair : exchange.getRequestURI().getQuery().split("&")) values.put(pair.split("=")[0], pair.split("=")[1]);
      Span request = tracer.spanBuilder("GET /chat").setSpanKind(SpanKind.SERVER).setNoParent().startSpan();
      try (Scope scope = request.makeCurrent()) {
        chat(tracer, values.get("query"), values.get("conversation_id"), values.get("user_id"), values.get("locale"));
      }
      request.end();
      exchange.sendResponseHeaders(200, -1);
      exchange.close();
    });
    server.start();
  }
}
