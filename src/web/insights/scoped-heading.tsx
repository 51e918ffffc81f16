import type { Choices } from '../../api/dashboard-shapes.ts';
import type { Child, Page } from '../page.ts';
import { Chips, FilterMenu, sourceGroups, TimeRange } from '../parts/filters.tsx';
import { Heading } from '../parts/layout.tsx';
import { dimensionsOf, SOURCE_KEYS } from '../scope.ts';

/** The range that the API takes where the address has none. */
export const USUAL_RANGE = '24h';

interface Props {
  title: string;
  note: string;
  page: Page;
  choices: Choices;
  children?: Child;
}

/** A heading with the controls for the time range, the source and the dimensions. */
export function ScopedHeading({ title, note, page, choices, children }: Props): Child {
  return (
    <>
      <Heading title={title} note={note}>
        <FilterMenu page={page} groups={[...sourceGroups(choices), ...Object.entries(choices.dimensions)]} />
        {children}
        <TimeRange page={page} usual={USUAL_RANGE} />
      </Heading>
      <Chips page={page} keys={[...SOURCE_KEYS, ...Object.keys(dimensionsOf(page.query)), 'from', 'to']} />
    </>
  );
}
