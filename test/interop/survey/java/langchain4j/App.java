import com.fasterxml.jackson.databind.JsonNode;
import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.data.message.ChatMessageSerializer;
import dev.langchain4j.memory.ChatMemory;
import dev.langchain4j.memory.chat.MessageWindowChatMemory;
import dev.langchain4j.model.chat.listener.*;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.service.AiServices;
import io.opentelemetry.api.trace.*;
import java.util.*;

public class App {
  // recipe
  record Tracing(Tracer tracer) implements ChatModelListener {
    public void onRequest(ChatModelRequestContext call) {
      call.attributes().put("span", tracer.spanBuilder("chat")
          .setAttribute("gen_ai.operation.name", "chat")
          .setAttribute("gen_ai.input.messages", ChatMessageSerializer.messagesToJson(call.chatRequest().messages()))
          .startSpan());
    }

    public void onResponse(ChatModelResponseContext call) {
      ((Span) call.attributes().get("span"))
          .setAttribute("gen_ai.response.id", call.chatResponse().id())
          .setAttribute("gen_ai.output.messages", ChatMessageSerializer.messageToJson(call.chatResponse().aiMessage()))
          .end();
    }

    public void onError(ChatModelErrorContext call) {
      ((Span) call.attributes().get("span")).setStatus(StatusCode.ERROR).end();
    }
  }
  // end

  public interface Desk {
    String answer(String question);
  }

  public record Tides(JsonNode results) {
    @Tool("Gives the next high tide at a harbour.")
    public String get_tide(String harbour) {
      return results.get(harbour).toString();
    }
  }

  static final Map<String, ChatMemory> MEMORIES = new HashMap<>();

  static String ask(JsonNode step) {
    var model = OpenAiChatModel.builder().baseUrl(step.get("url").asText()).apiKey(Harness.KEY).modelName(Harness.MODEL)
        .maxRetries(0).listeners(List.of(new Tracing(Harness.OTEL.getTracer("harbour-app")))).build();
    var desk = AiServices.builder(Desk.class).chatModel(model).systemMessageProvider(id -> step.get("system").asText())
        .chatMemory(MEMORIES.computeIfAbsent(Harness.conversationOf(step), id -> MessageWindowChatMemory.withMaxMessages(50)));
    if (step.has("tools")) desk.tools(new Tides(step.at("/tools/get_tide")));
    return desk.build().answer(step.get("query").asText());
  }

  public static void main(String[] arguments) throws Exception {
    Harness.serve(App::ask);
  }
}
