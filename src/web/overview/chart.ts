import type UPlot from 'uplot';
import { DAY_MS } from '../../model/time.ts';
import { h, patch } from '../dom.ts';

declare const uPlot: typeof UPlot;

type Values = (number | null)[];

export interface ChartData {
  times: number[];
  stepMs: number;
  /** `colour` is the class that sets `--colour`, and `note` adds to the tooltip of one step. */
  lines: { name: string; colour: string; values: Values; note: (index: number) => string }[];
  band: { low: Values; high: Values } | undefined;
  range: [number, number];
  format: (value: number) => string;
  tick: (value: number) => string;
}

const HEIGHT = 132;
// Greys that read on both themes, so that a change of theme needs no new canvas.
const AXIS = { stroke: '#838a9a', font: '11px system-ui, sans-serif', ticks: { show: false } };
const GRID = { stroke: '#838a9a2b', width: 1 };

const dates = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat => new Intl.DateTimeFormat('en-GB', options);
const DATE = { day: 'numeric', month: 'short' } as const;
const TIME = { hour: '2-digit', minute: '2-digit' } as const;
const [date, time, utcDate, dateAndTime] = [DATE, TIME, { ...DATE, timeZone: 'UTC' }, { ...DATE, ...TIME }].map(dates);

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

/** Lines over time. Setting `data` again updates the plot in place. The arrow keys move its cursor. */
class TrendChart extends HTMLElement {
  readonly #tooltip = h('div.tooltip', { role: 'status' });
  readonly #sizes = new ResizeObserver(() => this.#draw());
  #data!: ChartData;
  #plot: UPlot | undefined;
  #shape = '';

  set data(data: ChartData) {
    this.#data = data;
    this.#draw();
  }

  connectedCallback(): void {
    this.#sizes.observe(this);
    this.onkeydown = (event) => this.#moveCursor(event);
    this.onblur = () => this.#plot?.setCursor({ left: -10, top: -10 });
  }

  disconnectedCallback(): void {
    this.#sizes.disconnect();
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  #draw(): void {
    const width = this.clientWidth;
    if (width === 0) return;
    const { times, lines, band } = this.#data;
    const columns = [times, ...lines.map(({ values }) => values), ...(band ? [band.high, band.low] : [])];
    const shape = `${lines.map(({ colour }) => colour).join()} ${columns.length} ${width}`;
    if (this.#plot && shape === this.#shape) return this.#plot.setData(columns as UPlot.AlignedData);
    this.#plot?.destroy();
    this.#shape = shape;
    this.#plot = new uPlot(this.#options(width), columns as UPlot.AlignedData, this);
    this.append(this.#tooltip);
  }

  #options(width: number): UPlot.Options {
    const { lines, band } = this.#data;
    const colours = lines.map(({ colour }) => getComputedStyle(this).getPropertyValue(`--${colour}`));
    const edge = { width: 0, points: { show: false } };
    const line = (stroke: string): UPlot.Series => ({
      stroke,
      width: 1.75,
      points: { show: false, filter: isolated, size: 6, fill: stroke },
    });
    const timeTicks: UPlot.Axis.DynamicValues = (_plot, ticks, _axis, _space, step) =>
      ticks.map((tick) => (step < DAY_MS ? time : date)!.format(tick));
    return {
      width,
      height: HEIGHT,
      ms: 1,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
      scales: { y: { range: () => this.#data.range } },
      axes: [
        { ...AXIS, size: 27, gap: 8, space: 64, grid: { show: false }, values: timeTicks },
        {
          ...AXIS,
          size: 40,
          grid: GRID,
          splits: (_plot, _axis, low, high) => [low, (low + high) / 2, high],
          values: (_plot, ticks) => ticks.map(this.#data.tick),
        },
      ],
      series: [{}, ...colours.map(line), ...(band ? [edge, edge] : [])],
      bands: band ? [{ series: [2, 3], fill: `${colours[0]}26` }] : [],
      hooks: { setCursor: [({ cursor }) => this.#showTooltip(cursor.idx ?? null, cursor.left ?? 0)] },
    };
  }

  #showTooltip(index: number | null, left: number): void {
    const { times, stepMs, lines, format } = this.#data;
    if (index === null || times[index] === undefined) return patch(this.#tooltip, null);
    const rows = lines.flatMap(({ name, colour, values, note }) => {
      const value = values[index] ?? null;
      if (value === null) return [];
      return h(
        'div',
        {},
        h('span.swatch', { class: colour }),
        h('span.line', {}, name),
        h('b', {}, format(value)),
        h('span.muted', {}, note(index)),
      );
    });
    this.#tooltip.dataset.side = left > this.clientWidth / 2 ? 'left' : 'right';
    patch(this.#tooltip, [h('p.muted', {}, stepName(times[index], stepMs)), rows.length > 0 ? rows : 'No scores']);
  }

  #moveCursor(event: KeyboardEvent): void {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || !this.#plot) return;
    event.preventDefault();
    const { times } = this.#data;
    const index = Math.max(0, Math.min(times.length - 1, (this.#plot.cursor.idx ?? times.length) + move));
    this.#plot.setCursor({ left: this.#plot.valToPos(times[index]!, 'x'), top: 1 });
  }
}

customElements.define('trend-chart', TrendChart);

export function chart(label: string, data: ChartData): HTMLElement {
  return h('trend-chart', {
    data,
    tabIndex: 0,
    role: 'group',
    'aria-label': `${label}. The arrow keys read its values.`,
  });
}
