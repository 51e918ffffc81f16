import type { JsonObject } from '../../model/json.ts';
import { api } from '../api.ts';
import { contentOfRow, Transcript } from '../conversation/transcript.tsx';
import type { Child } from '../page.ts';
import { Facts, Notice, Panel, type Fact } from '../parts/layout.tsx';

/** The copies that labels keep of a trace's turns. */
export async function labelledRowsOf(traceId: string): Promise<JsonObject[]> {
  return (await api.listLabelledRows({ trace_id: traceId.toLowerCase() })).items;
}

export function LabelledCopies({ rows }: { rows: JsonObject[] }): Child {
  const labelsOf = ({ human }: JsonObject): Fact[] =>
    Object.entries(human as Record<string, boolean>).map(([name, passes]) => [
      name,
      passes ? 'Should pass' : 'Should fail',
    ]);
  return (
    <div class="stack">
      <Notice tone="info" title="The text is past retention.">
        This is the copy that its label keeps.
      </Notice>
      {rows.map((row) => (
        <>
          <Transcript content={contentOfRow(row)} />
          <Panel title="Labels">
            <Facts pairs={labelsOf(row)} />
          </Panel>
        </>
      ))}
    </div>
  );
}
