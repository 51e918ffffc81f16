export type Child = Node | string | number | false | null | undefined | Child[];

/** A name with a hyphen, `class` and `role` are attributes; any other is a property of the element. */
type Props = Record<string, unknown>;

const propsOf = new WeakMap<Node, Props>();

function nodesOf(child: Child): Node[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === false || child === null || child === undefined) return [];
  return [child instanceof Node ? child : new Text(String(child))];
}

function setProp(element: Element, name: string, value: unknown): void {
  if (!/-|^class$|^role$|^href$/.test(name)) Reflect.set(element, name, value ?? '');
  else if (value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, String(value as string));
}

/** Builds an element, such as `h('p.muted', {}, text)`. Strings only ever become text nodes, never markup. */
export function h(selector: string, props: Props = {}, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag!);
  for (const node of nodesOf(children)) element.append(node);
  const all = { ...props, class: [...classes, props.class].filter(Boolean).join(' ') || undefined };
  // After the children, since a select's value must be among its options.
  for (const [name, value] of Object.entries(all)) if (value !== undefined) setProp(element, name, value);
  propsOf.set(element, all);
  return element;
}

function patchNode(old: ChildNode, fresh: Node): void {
  if (old instanceof Text && fresh instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const [before, after] = [propsOf.get(old), propsOf.get(fresh)];
  const isSame = before && after && old.nodeName === fresh.nodeName && before['data-fixed'] === after['data-fixed'];
  if (!isSame || Object.keys(before).join() !== Object.keys(after).join()) return old.replaceWith(fresh);
  if (after['data-fixed'] !== undefined) return;
  // A chart draws its own children.
  if (!old.nodeName.includes('-')) patch(old as Element, [...fresh.childNodes]);
  for (const [name, value] of Object.entries(after)) {
    const isStale = name === 'value' ? Reflect.get(old, name) !== value : before[name] !== value;
    if (isStale) setProp(old as Element, name, value);
  }
  propsOf.set(old, after);
}

/**
 * Makes `parent` show `content` while keeping the elements that it can, so that a live update disturbs neither focus
 * nor a selection. An element with `data-fixed` holds state of its own, and is left alone until that value changes.
 */
export function patch(parent: Element, content: Child): void {
  const olds = [...parent.childNodes];
  const nodes = nodesOf(content);
  nodes.forEach((node, index) => (olds[index] ? patchNode(olds[index], node) : parent.append(node)));
  for (const old of olds.slice(nodes.length)) old.remove();
}
