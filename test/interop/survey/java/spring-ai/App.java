import com.fasterxml.jackson.databind.JsonNode;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.*;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.otel.bridge.*;
import java.util.*;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.MessageChatMemoryAdvisor;
import org.springframework.ai.chat.memory.*;
import org.springframework.ai.chat.observation.ChatModelObservationContext;
import org.springframework.ai.model.ModelOptionsUtils;
import org.springframework.ai.model.tool.ToolCallingManager;
import org.springframework.ai.openai.*;
import org.springframework.ai.openai.api.OpenAiApi;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.retry.support.RetryTemplate;

public class App {
  // recipe
  static ObservationFilter messageContent() {
    return context -> {
      if (!(context instanceof ChatModelObservationContext call)) return context;
      var input = ModelOptionsUtils.toJsonString(call.getRequest().getInstructions());
      call.addHighCardinalityKeyValue(KeyValue.of("gen_ai.input.messages", input));
      if (call.getResponse() == null || call.getResponse().getResult() == null) return call;
      var output = ModelOptionsUtils.toJsonString(call.getResponse().getResult().getOutput());
      return call.addHighCardinalityKeyValue(KeyValue.of("gen_ai.output.messages", output));
    };
  }
  // end

  public record Tides(JsonNode results) {
    @Tool(description = "Gives the next high tide at a harbour.")
    public JsonNode get_tide(String harbour) {
      return results.get(harbour);
    }
  }

  static final ObservationRegistry REGISTRY = ObservationRegistry.create();
  static final ChatMemory MEMORY = MessageWindowChatMemory.builder().build();

  static String ask(JsonNode step) {
    var model = OpenAiChatModel.builder()
        .openAiApi(OpenAiApi.builder().baseUrl(step.get("url").asText()).apiKey(Harness.KEY).build())
        .defaultOptions(OpenAiChatOptions.builder().model(Harness.MODEL).build())
        .toolCallingManager(ToolCallingManager.builder().observationRegistry(REGISTRY).build())
        .retryTemplate(RetryTemplate.builder().maxAttempts(1).build()).observationRegistry(REGISTRY).build();
    var prompt = ChatClient.create(model, REGISTRY).prompt().system(step.get("system").asText()).user(step.get("query").asText());
    if (step.has("tools")) prompt.tools(new Tides(step.at("/tools/get_tide")));
    if (step.has("conversation")) {
      prompt.advisors(MessageChatMemoryAdvisor.builder(MEMORY).build())
          .advisors(advisor -> advisor.param(ChatMemory.CONVERSATION_ID, Harness.conversationOf(step)));
    }
    return prompt.call().content();
  }

  /** Spring Boot would do this wiring. */
  public static void main(String[] arguments) throws Exception {
    var tracer = new OtelTracer(Harness.OTEL.getTracer("org.springframework.boot"), new OtelCurrentTraceContext(), event -> {});
    REGISTRY.observationConfig().observationHandler(new DefaultTracingObservationHandler(tracer)).observationFilter(messageContent());
    Harness.serve(App::ask);
  }
}
