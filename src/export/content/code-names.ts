/** Words joined as code joins them: `ai.streamText`, `call_llm`, `ChatOpenAI`. */
const JOINED_WORDS = /^(?=.{1,100}$)(?=.*(?:[._][A-Za-z]|[a-z][A-Z]))(?!.*\d{4})[A-Za-z_][\w.]*$/;
/** A file name also joins words, but people choose it, so it is not safe. */
const FILE_NAME =
  /\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|md|csv|tsv|json|xml|html?|eml|msg|png|jpe?g|gif|heic|tiff?|webp|mp[34]|m4a|wav|mov|zip|gz|pages)$|_[A-Z][a-z]/;
const CODE_WORDS = new Set(
  `ai llm gen genai openai anthropic azure google vertex bedrock aws lang langchain langgraph llama crew mcp rag http grpc
  db sql redis agent agents assistant model tool tools function chain graph node runnable prompt template parser output
  input message messages chat completion completions response responses request embedding embeddings embed retriever
  retrieve retrieval rerank vector index engine workflow pipeline task step loop cycle event session thread client
  service handler router guardrail handoff memory cache call invoke invocation execute run stream generate generation
  create get list fetch load save read write update delete send search find lookup query process handle parse format
  check validate classify route plan build start end should predict evaluate`.split(/\s+/),
);

/** `MariaLopez` is spelled like a class, so a name must also start or end with a word that programs use. */
export function isCodeName(name: string): boolean {
  if (!JOINED_WORDS.test(name) || FILE_NAME.test(name)) return false;
  const words = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return [words[0], words.at(-1)].some((word) => CODE_WORDS.has(word?.toLowerCase() ?? ''));
}
