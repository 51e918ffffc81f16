import { LRUCache } from 'lru-cache';
import type { ToolDefinition } from '../../model/turn.ts';
import { isTooDeep, listIn, nonEmpty, objectIn, structured } from './values.ts';

/** A tool that is listed by name alone has no definition. */
function definitionsIn(value: unknown): ToolDefinition[] {
  return listIn(value)
    .map(objectIn)
    .flatMap((tool) => {
      const declared = tool.functionDeclarations ?? tool.function_declarations;
      return declared ? listIn(declared).map(objectIn) : [objectIn(tool.function ?? tool.toolSpec ?? tool)];
    })
    .flatMap((tool) => {
      const name = nonEmpty(tool.name);
      const description = nonEmpty(tool.description) ?? null;
      const schema = structured(
        tool.parameters ??
          tool.inputSchema ??
          tool.input_schema ??
          tool.parametersJsonSchema ??
          tool.parameters_json_schema ??
          tool.arguments,
      );
      if (name === undefined || (schema == null && description === null) || isTooDeep(schema)) return [];
      return [{ name, description, parameters: objectIn(schema).json ?? schema ?? null }];
    });
}

/** Caches parsed definitions, because an agent sends the same text with every call. */
const recent = new LRUCache<string, ToolDefinition[]>({
  max: 64,
  maxSize: 2 ** 20,
  sizeCalculation: (_, text) => text.length + 1,
  memoMethod: definitionsIn,
});

/** The list may be shared with other turns, and must not be changed. */
export function toToolDefinitions(value: unknown): ToolDefinition[] {
  return typeof value === 'string' ? recent.memo(value) : definitionsIn(value);
}
