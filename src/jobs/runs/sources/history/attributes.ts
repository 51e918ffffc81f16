// Undoes what Azure Monitor's exporters do to attributes on their way into a row.

import { asText } from '../../../../evaluate/template.ts';
import type { Attributes, AttributeValue } from '../../../../model/attributes.ts';
import { isObject, tryParseJson, type JsonObject } from '../../../../model/json.ts';
import { tryParsePython } from '../../../../model/python-literal.ts';
import { SAMPLE_RATE } from '../../../../otlp/sampling.ts';

/** The columns that the exporters move an attribute to. */
const MOVED_COLUMNS = { 'session.id': 'session_Id', 'enduser.id': 'user_AuthenticatedId' };

/** How Python prints a list attribute, such as `('stop',)`. Text in parentheses has no comma or no literals. */
const isTupleText = (text: string): boolean =>
  text.startsWith('(') && text.endsWith(')') && (text.includes(',') || text === '()');
/** The conventions allow a structure here. Under any other key, a printed dict is text that the app wrote. */
const STRUCTURED_KEY =
  /^gen_ai\.((input|output)\.messages|system_instructions|tool\.(definitions|call\.arguments)|retrieval\.documents)$/;

export function propertiesOf({ customDimensions }: JsonObject): Attributes {
  return isObject(customDimensions) ? (customDimensions as Attributes) : {};
}

function valueOf(key: string, value: AttributeValue): AttributeValue {
  if (typeof value !== 'string') return value;
  const isPython =
    isTupleText(value) || (STRUCTURED_KEY.test(key) && /^[[{]/.test(value) && tryParseJson(value) === undefined);
  return (isPython ? (tryParsePython(value) as AttributeValue | undefined) : undefined) ?? value;
}

/** The chance that a row had of being kept. `itemCount` covers the app's sampler and Azure's ingestion sampling alike. */
export function probabilityOf({ itemCount }: JsonObject): number | undefined {
  return Number(itemCount) > 1 ? 1 / Number(itemCount) : undefined;
}

/** A row's attributes as the app set them, as far as the row shows. */
export function attributesOf(row: JsonObject): Attributes {
  const attributes = Object.fromEntries(
    Object.entries(propertiesOf(row)).map(([key, value]) => [key, valueOf(key, value)]),
  );
  for (const [key, column] of Object.entries(MOVED_COLUMNS)) if (row[column]) attributes[key] ??= asText(row[column]);
  const probability = probabilityOf(row);
  if (probability) attributes[SAMPLE_RATE] = 100 * probability;
  return attributes;
}

export function resourceOf({ cloud_RoleName: role, cloud_RoleInstance: instance, ...row }: JsonObject): Attributes {
  return {
    'service.name': asText(role),
    ...(instance ? { 'service.instance.id': asText(instance) } : {}),
    ...(row.application_Version ? { 'service.version': asText(row.application_Version) } : {}),
  };
}

const instanceOf = (row: JsonObject): string => JSON.stringify([row.cloud_RoleName, row.cloud_RoleInstance]);

/**
 * Gives the resource of each row. A resource's other attributes are in `descriptions`: the `_OTELRESOURCE_` metrics,
 * each with the first and last time at which it was sent. One host may have run several versions, so the nearest counts.
 */
export function resourcesFrom(descriptions: JsonObject[]): (row: JsonObject) => Attributes {
  const byInstance = Map.groupBy(descriptions, instanceOf);
  return (row) => {
    const time = Date.parse(asText(row.timestamp));
    const distance = ({ timestamp: first, placed: last }: JsonObject): number =>
      Math.max(Date.parse(asText(first)) - time, time - Date.parse(asText(last)), 0);
    const nearest = byInstance.get(instanceOf(row))?.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    // The role already holds the namespace, and results must bear the same role.
    const { 'service.namespace': _, ...described } = propertiesOf(nearest ?? {});
    return { ...described, ...resourceOf(row) };
  };
}
