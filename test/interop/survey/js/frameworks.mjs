// Agent frameworks. Each loads its library when it is first asked, after the instrumentation has started.
import { chatParts, chatWith, dataUrl, messagesWith } from './clients.mjs';
import { CONTENT_OFF, KEY, messagesOf, MODEL, toolsOf, vercelToolsOf } from './harness.mjs';

const histories = new Map();

export const langfuseChat = async (step) => chatWith((await import('@langfuse/openai')).observeOpenAI)(step);

async function retrievalChain(step, model, config) {
  const [{ ChatPromptTemplate }, { RunnableSequence, RunnablePassthrough }, { StringOutputParser }, { BaseRetriever }] =
    await Promise.all(
      ['prompts', 'runnables', 'output_parsers', 'retrievers'].map((name) => import(`@langchain/core/${name}`)),
    );
  class Notes extends BaseRetriever {
    lc_namespace = ['notes'];
    _getRelevantDocuments = async () => step.documents.map((pageContent) => ({ pageContent, metadata: {} }));
  }
  const notes = new Notes().pipe((found) => found.map(({ pageContent }) => pageContent).join('\n'));
  const prompt = ChatPromptTemplate.fromMessages([
    ['system', `${step.system}\n{notes}`],
    ['human', '{question}'],
  ]);
  const steps = [{ notes, question: new RunnablePassthrough() }, prompt, model, new StringOutputParser()];
  return RunnableSequence.from(steps).invoke(step.query, config);
}

let checkpointer;

export async function langchain(step, callbacks) {
  const [{ MemorySaver }, { ChatOpenAI }, { createAgent, tool }] = await Promise.all(
    ['@langchain/langgraph', '@langchain/openai', 'langchain'].map((name) => import(name)),
  );
  const model = new ChatOpenAI({
    model: MODEL,
    apiKey: KEY,
    maxRetries: 0,
    useResponsesApi: 'RESPONSES_API' in process.env,
    configuration: { baseURL: step.url },
  });
  if (step.documents) return retrievalChain(step, model, { callbacks });
  if (step.side)
    return (
      await model.invoke(
        [
          ['system', step.system],
          ['human', step.query],
        ],
        { callbacks },
      )
    ).text;
  const agent = createAgent({
    name: step.agent,
    model,
    systemPrompt: step.system,
    tools: toolsOf(step, langchain).map(({ run, ...definition }) => tool(run, definition)),
    checkpointer: step.conversation && (checkpointer ??= new MemorySaver()),
  });
  const updates = await agent.stream(
    { messages: [{ role: 'user', content: step.image ? chatParts(step) : step.query }] },
    {
      callbacks,
      configurable: { thread_id: step.conversation },
      streamMode: step.stream ? ['values', 'messages'] : ['values'],
    },
  );
  const [, state] = (await Array.fromAsync(updates)).findLast(([mode]) => mode === 'values');
  return state.messages.at(-1).text;
}

export const langfuseLangchain = async (step) =>
  langchain(step, [new (await import('@langfuse/langchain')).CallbackHandler({ sessionId: step.conversation })]);

export async function openaiAgents(step) {
  const { Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner, tool } = await import('@openai/agents');
  const { default: OpenAI } = await import('openai');
  const Model = process.env.CHAT_API ? OpenAIChatCompletionsModel : OpenAIResponsesModel;
  const model = new Model(new OpenAI({ baseURL: step.url, apiKey: KEY, maxRetries: 0 }), MODEL);
  const agent = new Agent({
    name: step.agent,
    instructions: step.system,
    model,
    tools: toolsOf(step, openaiAgents).map(({ name, description, schema, run }) =>
      tool({ name, description, parameters: schema, execute: run }),
    ),
    handoffs: step.handoff ? [new Agent({ name: step.handoff.agent, instructions: step.handoff.system, model })] : [],
  });
  const content = step.image
    ? [
        { type: 'input_text', text: step.query },
        { type: 'input_image', image: dataUrl(step) },
      ]
    : step.query;
  const earlier = histories.get(step.conversation) ?? [];
  const input = earlier.length > 0 || step.image ? [...earlier, { role: 'user', content }] : step.query;
  const runner = new Runner({ groupId: step.conversation, traceIncludeSensitiveData: !CONTENT_OFF });
  const result = await runner.run(agent, input, { stream: step.stream });
  if (step.stream) await Array.fromAsync(result).then(() => result.completed);
  if (step.conversation) histories.set(step.conversation, result.history);
  return result.finalOutput;
}

const vercelWith = (sdk, provider) =>
  async function ask(step) {
    const { generateText, stepCountIs, streamText } = await import(sdk);
    const messages = messagesWith(step, { type: 'text', text: step.query }, { type: 'image', image: dataUrl(step) });
    const telemetry = {
      isEnabled: true,
      functionId: step.agent,
      recordInputs: !CONTENT_OFF,
      recordOutputs: !CONTENT_OFF,
    };
    const result = await (step.stream ? streamText : generateText)({
      model: (await import(provider)).createOpenAI({ baseURL: step.url, apiKey: KEY }).chat(MODEL),
      messages,
      tools: vercelToolsOf(step, ask),
      stopWhen: stepCountIs(5),
      maxRetries: 0,
      ...(sdk === 'ai'
        ? { instructions: step.system, telemetry }
        : { system: step.system, experimental_telemetry: telemetry }),
    });
    const content = await result.text;
    messages.push({ role: 'assistant', content });
    return content;
  };

export const vercel5 = vercelWith('ai5', 'ai5-openai');
export const vercel7 = vercelWith('ai', '@ai-sdk/openai');

export const strands = async (step) => (await import('./strands-agent.mjs')).ask(step);

let sessionService;

export async function adk(step) {
  const { FunctionTool, Gemini, InMemorySessionService, LlmAgent, Runner } = await import('@google/adk');
  const model = new Gemini({ model: 'gemini-2.5-flash', apiKey: KEY });
  const options = model.getHttpOptions();
  model.getHttpOptions = () => ({ ...options, baseUrl: step.url });
  const tools = toolsOf(step, adk).map(
    ({ name, description, schema, run }) => new FunctionTool({ name, description, parameters: schema, execute: run }),
  );
  const agent = new LlmAgent({ name: step.agent, instruction: step.system, model, tools });
  sessionService ??= new InMemorySessionService();
  const ids = { appName: 'harbour', userId: 'guest', sessionId: step.conversation ?? crypto.randomUUID() };
  if (!(await sessionService.getSession(ids))) await sessionService.createSession(ids);
  const parts = [
    { text: step.query },
    ...(step.image ? [{ inlineData: { mimeType: 'image/png', data: step.image } }] : []),
  ];
  const run = new Runner({ appName: ids.appName, agent, sessionService }).runAsync({
    ...ids,
    newMessage: { role: 'user', parts },
    runConfig: step.stream && { streamingMode: 'sse' },
  });
  return (await Array.fromAsync(run)).findLast(({ content }) => content?.parts?.[0]?.text)?.content.parts[0].text;
}

export async function genkit(step) {
  const { genkit: create, z } = await import('genkit');
  const { openAICompatible } = await import('@genkit-ai/compat-oai');
  const tracing = await import('genkit/tracing');
  tracing.disableGenkitOTelInitialization();
  tracing.disableOTelRootSpanDetection();
  const ai = create({
    plugins: [openAICompatible({ name: 'stand-in', apiKey: KEY, baseURL: step.url, maxRetries: 0 })],
  });
  const tools = toolsOf(step, genkit).map(({ name, description, schema, run }) =>
    ai.defineTool({ name, description, inputSchema: z.object({ [Object.keys(schema.shape)[0]]: z.string() }) }, run),
  );
  const history = messagesOf(step);
  const flow = ai.defineFlow(step.agent, async (question) => {
    const messages = history.slice(0, -1).map(({ role, content }) => ({ role, content: [{ text: content }] }));
    const prompt = [{ text: question }, ...(step.image ? [{ media: { url: dataUrl(step) } }] : [])];
    const request = { model: `stand-in/${MODEL}`, system: step.system, messages, prompt, tools };
    return (await (step.stream ? ai.generateStream(request).response : ai.generate(request))).text;
  });
  const content = await flow(step.query);
  history.push({ role: 'model', content });
  return content;
}
