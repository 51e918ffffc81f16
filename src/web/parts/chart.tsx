import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import UPlot from 'uplot';
import { DAY_MS } from '../../model/time.ts';
import type { Child } from '../page.ts';

type Values = (number | null)[];

export interface Line {
  name: string;
  /** The class that sets `--colour`. */
  colour: string;
  values: Values;
  /** Adds to the tooltip of one step. */
  note: (index: number) => string;
}

export interface ChartData {
  times: number[];
  stepMs: number;
  lines: Line[];
  band?: { low: Values; high: Values } | undefined;
  range: [number, number];
  format: (value: number) => string;
  tick: (value: number) => string;
}

interface ChartProps {
  label: string;
  data: ChartData;
  /** Given the indices of the first and last step that the reader dragged over, or chose with Enter. */
  onSelect: (first: number, last: number) => void;
}

const HEIGHT = 132;
// Greys that read on both themes, so that a change of theme needs no new canvas.
const AXIS = { stroke: '#838a9a', font: '11px system-ui, sans-serif', ticks: { show: false } };
const GRID = { stroke: '#838a9a2b', width: 1 };

const dates = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat => new Intl.DateTimeFormat('en-GB', options);
const DATE = { day: 'numeric', month: 'short' } as const;
const TIME = { hour: '2-digit', minute: '2-digit' } as const;
const [date, time, utcDate, dateAndTime] = [DATE, TIME, { ...DATE, timeZone: 'UTC' }, { ...DATE, ...TIME }].map(dates);

export function seriesColour(values: (string | null)[], value: string | null): string {
  return value === null ? 'series-other' : `series-${values.indexOf(value)}`;
}

function stepName(start: number, stepMs: number): string {
  return stepMs < DAY_MS
    ? dateAndTime!.formatRange(start, start + stepMs)
    : `${utcDate!.formatRange(start, start + stepMs - 1)} (UTC)`;
}

/** The indices that a line alone would not show, having no neighbour to be joined to. */
function isolated(plot: UPlot, series: number): number[] {
  const values = plot.data[series] as Values;
  return [...values.keys()].filter((at) => values[at] !== null && values[at - 1] == null && values[at + 1] == null);
}

function columnsOf({ times, lines, band }: ChartData): UPlot.AlignedData {
  return [times, ...lines.map(({ values }) => values), ...(band ? [band.high, band.low] : [])];
}

/** `props` is read at each use, since the plot outlives many updates of its data. */
function plotOptions(
  box: HTMLElement,
  props: () => ChartProps,
  onCursor: (index: number | null) => void,
): UPlot.Options {
  const { lines, band } = props().data;
  const colours = lines.map(({ colour }) => getComputedStyle(box).getPropertyValue(`--${colour}`));
  const edge = { width: 0, points: { show: false } };
  const line = (stroke: string): UPlot.Series => ({
    stroke,
    width: 1.75,
    points: { show: false, filter: isolated, size: 6, fill: stroke },
  });
  const timeTicks: UPlot.Axis.DynamicValues = (_plot, ticks, _axis, _space, step) =>
    ticks.map((tick) => (step < DAY_MS ? time : date)!.format(tick));
  function select(plot: UPlot): void {
    const { left, width } = plot.select;
    if (width > 0) props().onSelect(plot.posToIdx(left), plot.posToIdx(left + width));
  }
  return {
    width: box.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: true, y: false, setScale: false, dist: 4 }, points: { show: false } },
    scales: { y: { range: () => props().data.range } },
    axes: [
      { ...AXIS, size: 27, gap: 8, space: 64, grid: { show: false }, values: timeTicks },
      {
        ...AXIS,
        size: 48,
        grid: GRID,
        splits: (_plot, _axis, low, high) => [low, (low + high) / 2, high],
        values: (_plot, ticks) => ticks.map(props().data.tick),
      },
    ],
    series: [{}, ...colours.map(line), ...(band ? [edge, edge] : [])],
    bands: band ? [{ series: [2, 3], fill: `${colours[0]}26` }] : [],
    hooks: { setCursor: [({ cursor }) => onCursor(cursor.idx ?? null)], setSelect: [select] },
  };
}

function Tooltip({ data: { times, stepMs, lines, format }, index }: { data: ChartData; index: number }): Child {
  const shown = lines.filter(({ values }) => values[index] != null);
  return (
    <>
      <p class="muted">{stepName(times[index]!, stepMs)}</p>
      {shown.length === 0 && 'Nothing was measured'}
      {shown.map(({ name, colour, values, note }) => (
        <div>
          <span class={`swatch ${colour}`} />
          <span class="line">{name}</span>
          <b>{format(values[index]!)}</b>
          <span class="muted">{note(index)}</span>
        </div>
      ))}
    </>
  );
}

/** Lines over time. New data updates the plot in place. */
export function Chart(props: ChartProps): Child {
  const { label, data, onSelect } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  const [cursor, setCursor] = useState<number | null>(null);
  const index = cursor !== null && cursor < data.times.length ? cursor : null;

  useLayoutEffect(() => {
    const element = box.current!;
    const created = new UPlot(
      plotOptions(element, () => latest.current, setCursor),
      columnsOf(data),
      element,
    );
    const sizes = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }));
    sizes.observe(element);
    plot.current = created;
    return () => {
      sizes.disconnect();
      created.destroy();
    };
  }, [data.lines.map(({ colour }) => colour).join(), data.band === undefined]);
  useLayoutEffect(() => plot.current!.setData(columnsOf(data)), [data]);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter' && index !== null) return onSelect(index, index);
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const { times } = data;
    const next = Math.max(0, Math.min(times.length - 1, (index ?? times.length) + move));
    plot.current!.setCursor({ left: plot.current!.valToPos(times[next]!, 'x'), top: 1 });
  }

  return (
    <div
      class="chart"
      tabIndex={0}
      role="group"
      aria-label={`${label}. The arrow keys read its values, and Enter lists a step's turns.`}
      onKeyDown={onKeyDown}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
    >
      <div ref={box} />
      <div class="tooltip" role="status" data-side={(index ?? 0) > data.times.length / 2 ? 'left' : 'right'}>
        {index !== null && <Tooltip data={data} index={index} />}
      </div>
    </div>
  );
}
